"""What an exploration came to."""

from dataclasses import dataclass
from typing import TypeVar

from sessions.explore.coverage import Coverage, coverage_of
from sessions.log import store
from sessions.log.events import Event
from sessions.log.explore_events import ExplorationSummed, RulesMatched
from sessions.models import Occurrence, Session

E = TypeVar("E", bound=Event)


@dataclass(frozen=True)
class Outcome:
    session: Session
    summed: ExplorationSummed
    coverage: Coverage
    crashes: list[Occurrence]
    rule_counts: tuple[tuple[str, int], ...]
    followers: list[Session]

    @classmethod
    def of(cls, session: Session) -> "Outcome":
        matched = _last(session, RulesMatched)
        return cls(
            session,
            _last(session, ExplorationSummed) or ExplorationSummed(0, 0, 0),
            coverage_of(session),
            list(session.occurrences.select_related("group").order_by("step", "ordinal")),
            matched.counts if matched else (),
            session.replays.filter(follows=True).last_attempts(),
        )

    @property
    def distinct_crashes(self) -> list[Occurrence]:
        """The first of each group."""
        return list({crash.group_id: crash for crash in reversed(self.crashes)}.values())[::-1]


def _last(session: Session, kind: type[E]) -> E | None:
    row = store.read(session.id).filter(type=kind.__struct_config__.tag).last()
    return row.event if row and isinstance(row.event, kind) else None
