"""The events of a minimization. Part of the stored format."""

from uuid import UUID

from sessions.log.events import Event


class TrialConcluded(Event, frozen=True, tag="trial_concluded"):
    trial: UUID
    steps: tuple[int, ...]  # those of the recording that were tried
    reproduced: bool


class ReproductionFound(Event, frozen=True, tag="reproduction_found"):
    recording: UUID


AnySearchEvent = TrialConcluded | ReproductionFound
