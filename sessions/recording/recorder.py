"""A person as the source of the loop's actions."""

import queue
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from uuid import UUID

from devices.android.geometry import Point
from devices.control.interfaces import Snapshot
from devices.errors import BadInputError, DeviceError, UnsupportedInputError
from sessions.jobs import Run
from sessions.log.actions import Expect, Launch, Rotate, Target, Touch, TypeText
from sessions.loop import moves
from sessions.loop.moves import Move
from sessions.loop.stage import Stage, conduct
from sessions.recording import targeting
from sessions.recording.gestures import Draft, GestureReader
from sessions.recording.messages import Expected, Finished, Message, Pressed, Size
from sessions.recording.passwords import Passwords
from sessions.secrets import Secrets

INBOX_SIZE = 20_000
WATCH_SECONDS = 0.3  # how often an untouched screen is checked for changes
UNATTENDED_SECONDS = 10 * 60  # then a recording that nobody has open gives up its device

_recorders: dict[UUID, "Recorder"] = {}


def recorder_of(stream: UUID) -> "Recorder | None":
    return _recorders.get(stream)


class Recorder:
    def __init__(self, run: Run) -> None:
        self.actor = run.writer.actor
        self.snapshot: Snapshot | None = None  # the settled screen; None while acting
        self.notices: list[str] = []  # why something that the person did was not done
        self.listeners: set[Callable[[], None]] = set()  # called when either of those changes
        self._run = run
        self._inbox: queue.Queue[Message] = queue.Queue(INBOX_SIZE)
        self._gestures = GestureReader()
        self._passwords = Passwords(Secrets(run.stream))
        self._attended_at = time.monotonic()
        _recorders[run.stream] = self

    def record(self) -> None:
        try:
            conduct(self._run, self)
        finally:
            del _recorders[self._run.stream]

    def submit(self, message: Message) -> None:
        # While waiting for its device, a recording reads no messages.
        if isinstance(message, Finished) and self._run.writer.grant is None:
            self._run.stopping.set()
        try:
            self._inbox.put_nowait(message)
        except queue.Full:
            raise BadInputError("The device is far behind your input. Let it catch up.") from None

    def moves(self, stage: Stage) -> Iterator[Move]:
        yield Move(Launch(stage.app.package, stage.app.activity))
        while not isinstance(message := self._listen(stage), Finished):
            for draft in self._drafts(stage, message):
                yield from self._aimed(stage, draft)
        for draft in self._gestures.flush():
            yield from self._aimed(stage, draft)

    def failed(self, stage: Stage, move: Move, error: DeviceError) -> None:
        if not isinstance(error, UnsupportedInputError):
            raise error
        if move.secret_value:
            self._passwords.withdraw(stage)
        self._tell(str(error))

    def _listen(self, stage: Stage) -> Message | None:
        """The next message, or None once a pause has completed a gesture."""
        while not self._should_end(stage):
            pause = self._gestures.pause
            if pause is None and self._inbox.empty():
                self._publish(stage.snapshot)
            try:
                return self._inbox.get(timeout=WATCH_SECONDS if pause is None else pause)
            except queue.Empty:
                if pause is not None:
                    return None
            if stage.is_stale():
                stage.observe_again()
        return Finished()

    def _should_end(self, stage: Stage) -> bool:
        stage.scribe.check()
        if self.listeners or not self._inbox.empty():
            self._attended_at = time.monotonic()
        unattended = time.monotonic() - self._attended_at > UNATTENDED_SECONDS
        return unattended or self._run.stopping.is_set()

    def _drafts(self, stage: Stage, message: Message | None) -> Iterator[Draft]:
        if not (message is None or isinstance(message, Pressed | Expected | Finished)):
            yield from self._gestures.feed(message, stage.snapshot.window.geometry)
            return
        yield from self._gestures.flush()
        match message:
            case Pressed(button="rotate"):
                yield Move(Rotate(0 if stage.snapshot.window.geometry.rotation else 1)), None
            case Pressed(button="launch"):
                yield Move(Launch(stage.app.package, stage.app.activity)), None
            case Pressed():
                yield moves.press(message.button), None
            case Expected():
                if expectation := self._expectation(stage, message):
                    yield Move(expectation), message.size

    def _aimed(self, stage: Stage, draft: Draft) -> Iterator[Move]:
        move, size = draft
        self._publish(None)
        if stage.is_stale():
            stage.observe_again()
        try:
            _check_size(stage.snapshot, size)
            aimed = self._with_target(stage, move)
        except (BadInputError, UnsupportedInputError) as refusal:
            self._tell(str(refusal))
            return
        if aimed:
            yield aimed

    def _with_target(self, stage: Stage, move: Move) -> Move | None:
        field = targeting.focused_field(stage.snapshot)
        secret = self._passwords.guards(field)
        if secret and self._passwords.extend(stage, move):
            return None
        match move.action:
            case TypeText(text=text) if field and secret:
                return self._passwords.begin(stage, field, text)
            case TypeText(text=text) if field:
                return replace(move, action=TypeText(text, target=Target.of(field)))
            case Touch() as touch:
                keyboard = stage.snapshot.window.keyboard
                if secret and keyboard and keyboard.contains(touch.start):
                    raise BadInputError(
                        "Type passwords on your own keyboard. "
                        "Touches on this one would give them away."
                    )
                return replace(move, action=targeting.targeted(touch, stage.snapshot))
        return move

    def _expectation(self, stage: Stage, message: Expected) -> Expect | None:
        if stage.is_stale():
            stage.observe_again()
        node = targeting.words_under(stage.snapshot, Point(message.x, message.y))
        if node is None:
            self._tell("There is no widget there to expect anything of.")
        elif message.text is not None and self._passwords.guards(node):
            self._tell("A password's text is never stored, so it cannot be expected.")
        elif message.text is not None and message.text != node.label:
            self._tell(f"That widget now says “{node.label}”, so the expectation was not added.")
        else:
            return Expect(Target.of(node), message.text)
        return None

    def _publish(self, snapshot: Snapshot | None) -> None:
        if snapshot is not self.snapshot:
            self.snapshot = snapshot
            self._wake_listeners()

    def _tell(self, notice: str) -> None:
        self.notices.append(notice)
        self._wake_listeners()

    def _wake_listeners(self) -> None:
        for wake in list(self.listeners):
            wake()


def _check_size(snapshot: Snapshot, size: Size | None) -> None:
    geometry = snapshot.window.geometry
    if size and size != (geometry.width, geometry.height):
        raise BadInputError("The screen turned or changed size, so that touch was not sent.")
