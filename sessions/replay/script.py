"""What a replay works from: a recording's steps, with the amendments in force when it starts."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from devices.android.geometry import Rect
from sessions.log.actions import Expect, Paste, TypeText
from sessions.log.events import Observation
from sessions.log.steps import StepRecord
from sessions.models import Session
from sessions.review import amendments
from sessions.review.amendments import Amended
from sessions.review.baselines import Baselines
from sessions.secrets import Secrets


@dataclass(frozen=True)
class Line:
    recorded: StepRecord
    amended: Amended


@dataclass(frozen=True)
class Script:
    lines: list[Line]
    amendments: int
    secrets: dict[str, str]
    baselines: Baselines = field(default_factory=Baselines)
    profile_key: str = ""  # of the recording

    @classmethod
    def of(cls, recording: Session, up_to: int | None = None) -> "Script":
        amended, count = amendments.read(recording.id)
        lines = [
            Line(_with_text(step.record, amended[step.index].text), amended[step.index])
            for step in recording.steps.all()[:up_to]
        ]
        actions = (line.recorded.action for line in lines if not line.amended.deleted)
        names = {action.secret for action in actions if isinstance(action, TypeText)} - {""}
        store = Secrets(recording.id)
        return cls(
            lines,
            count,
            {name: store.value(name) for name in sorted(names)},
            Baselines.of(recording.id),
            recording.profile_key,
        )

    def ignored_on(self, screen: Observation) -> tuple[Rect, ...]:
        return amendments.ignored_on(screen, (line.amended for line in self.lines))


def _with_text(recorded: StepRecord, text: str | None) -> StepRecord:
    if text is not None and isinstance(recorded.action, TypeText):
        return replace(
            recorded, action=replace(recorded.action, text=text), inputs=[Paste(text, 0)]
        )
    if text is not None and isinstance(recorded.action, Expect):
        return replace(recorded, action=replace(recorded.action, text=text))
    return recorded
