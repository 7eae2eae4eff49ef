"""What a replay works from: a recording's steps, with the amendments in force when it starts."""

from dataclasses import dataclass
from uuid import UUID

from msgspec.structs import replace

from devices.android.geometry import Rect
from devices.errors import BadInputError
from sessions.log.actions import Expect, Launch, Paste, TypeText
from sessions.log.events import Observation, SessionStarted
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

    @property
    def restarts(self) -> bool:
        """Whether it starts the app anew, so that it does not matter what went before."""
        action = self.recorded.action
        return isinstance(action, Launch) and bool(action.after) and not self.amended.deleted


@dataclass(frozen=True)
class Script:
    recording: UUID
    lines: list[Line]
    amendments: int
    secrets: dict[str, str]
    baselines: Baselines
    profile_key: str  # of the recording

    @classmethod
    def of(cls, recording: Session, up_to: int | None = None) -> "Script":
        """As things stand. Raises if a secret is missing."""
        script = cls._read(recording, up_to, None, None, {})
        actions = (line.recorded.action for line in script.lines if not line.amended.deleted)
        names = {action.secret for action in actions if isinstance(action, TypeText)} - {""}
        store = Secrets(recording.id)
        script.secrets.update({name: store.value(name) for name in sorted(names)})
        return script

    @classmethod
    def pinned(cls, source: UUID, started: SessionStarted, secrets: dict[str, str]) -> "Script":
        """As things stood when the session was asked for."""
        if (recording := Session.objects.filter(id=source).first()) is None:
            raise BadInputError("The recording has been deleted.")
        pins = started.source_steps, started.amendments, started.baselines
        return cls._read(recording, *pins, secrets)

    @classmethod
    def _read(
        cls,
        recording: Session,
        steps: int | None,
        amendments_read: int | None,
        reviews_read: int | None,
        secrets: dict[str, str],
    ) -> "Script":
        amended, count = amendments.read(recording.id, amendments_read)
        lines = [
            Line(_with_text(step.record, amended[step.index].text), amended[step.index])
            for step in recording.steps.all()[:steps]
        ]
        baselines = Baselines.of(recording.id, reviews_read)
        return cls(recording.id, lines, count, secrets, baselines, recording.profile_key)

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
