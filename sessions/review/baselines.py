"""Screens that reviewers have approved, which later replays on the same profile must match."""

from collections import defaultdict
from dataclasses import dataclass, field
from uuid import UUID

from devices.control.interfaces import Profile
from sessions.log import store, streams
from sessions.log.events import Observation
from sessions.log.review_events import ChangeReviewed


@dataclass(frozen=True)
class Baselines:
    position: int = 0  # of the last review that was read
    screens: dict[tuple[str, int], Observation] = field(default_factory=dict)

    @classmethod
    def of(cls, recording: UUID, up_to: int | None = None) -> "Baselines":
        """The latest approval counts. Taking it back brings the one before into force again."""
        standing: defaultdict[tuple[str, int], dict[UUID, Observation]] = defaultdict(dict)
        position = 0
        for row in store.read(streams.beside(recording, "baselines"))[:up_to]:
            review, position = row.event, row.position
            assert isinstance(review, ChangeReviewed)
            approved = standing[review.profile.key, review.step]
            approved.pop(review.session, None)
            if review.decision == "approved":
                approved[review.session] = review.screen
        return cls(position, {key: [*all_.values()][-1] for key, all_ in standing.items() if all_})

    def screen(self, profile: Profile, step: int) -> Observation | None:
        return self.screens.get((profile.key, step))
