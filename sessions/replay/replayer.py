"""An earlier session as the source of the loop's actions."""

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from devices.android.hierarchy import Hierarchy, Node
from devices.errors import DeviceError, UnsupportedInputError
from sessions.jobs import StoppedError
from sessions.log import screens
from sessions.log.actions import Action, Expect, Touch, TypeText
from sessions.log.events import Event, Mode, ScreensCompared, StepAbandoned, Verdict
from sessions.log.steps import StepRecord
from sessions.loop.moves import Move
from sessions.loop.stage import Stage
from sessions.recording.targeting import focused_field
from sessions.replay.aiming import AdaptiveAim, ExactAim, UnneededError
from sessions.replay.read_back import ensure_typed
from sessions.replay.seeking import GRACE_SECONDS, PATIENCE_SECONDS, AbandonedError, Seeker
from sessions.visual.comparison import compare

# Android's own thresholds.
DOUBLE_TAP_SECONDS = 0.32
DOUBLE_TAP_SLOP_DP = 100


class Replayer:
    def __init__(self, steps: Sequence[StepRecord], mode: Mode, secrets: Mapping[str, str]) -> None:
        self._steps = steps
        self._mode = mode
        self._secrets = secrets
        self._index = 0  # of the recorded step in hand, counted from 1
        self._unjudged: StepRecord | None = None  # performed, and not yet compared
        self._sent_at = 0.0
        self._last_action: Action | None = None
        self._halt = ""  # why the remaining steps are skipped
        self._cancelled = False

    def moves(self, stage: Stage) -> Iterator[Move]:
        stage.scribe.secrets = tuple(filter(None, self._secrets.values()))
        try:
            for recorded in self._steps:
                self._index += 1
                if self._halt:
                    self._abandon(stage, Verdict.SKIPPED, self._halt, show_screen=False)
                elif move := self._prepare(stage, recorded):
                    self._unjudged, self._sent_at = recorded, time.monotonic()
                    field = focused_field(stage.snapshot)
                    yield move
                    if field and isinstance(move.action, TypeText) and not self._halt:
                        self._read_back(stage, move, field, recorded)
            if self._cancelled:
                raise StoppedError
            if not self._halt:
                self._await_late_changes(stage)
        finally:
            self._judge(stage)

    def failed(self, stage: Stage, move: Move, error: DeviceError) -> None:
        reason = str(error)
        if move.secret_value and isinstance(error, UnsupportedInputError):
            reason = "The secret has characters that cannot be typed on this device."
        self._unjudged = None
        self._abandon(stage, Verdict.ERROR, reason)
        self._halt = f"Step {self._index} met an error."

    def _read_back(self, stage: Stage, move: Move, field: Node, recorded: StepRecord) -> None:
        try:
            ensure_typed(self._seeker(stage), move, field, recorded)
        except AbandonedError as why:
            self._abandon(stage, why.verdict, str(why))
            self._halt = f"The replay stopped at step {self._index}."
        except DeviceError as error:
            self.failed(stage, move, error)

    def _prepare(self, stage: Stage, recorded: StepRecord) -> Move | None:
        try:
            stage.run.check()
            self._keep_time(stage, recorded)
            if stage.log.crashes:
                self._halt = "The app crashed before this step."
                self._abandon(stage, Verdict.SKIPPED, self._halt, show_screen=False)
                return None
            aim = AdaptiveAim if self._mode == "adaptive" else ExactAim
            move = aim(self._seeker(stage), recorded).move()
        except UnneededError as why:
            self._abandon(stage, Verdict.SKIPPED, str(why))
        except AbandonedError as why:
            self._abandon(stage, why.verdict, str(why))
            crashed = why.verdict == Verdict.SKIPPED
            self._halt = str(why) if crashed else f"The replay stopped at step {self._index}."
        except DeviceError as error:
            self._abandon(stage, Verdict.ERROR, str(error))
            self._halt = f"Step {self._index} met an error."
        except StoppedError:
            self._halt, self._cancelled = "Cancelled.", True
            self._abandon(stage, Verdict.SKIPPED, self._halt, show_screen=False)
        else:
            self._judge(stage)
            self._keep_taps_apart(stage, move)
            if isinstance(move.action, TypeText) and move.action.secret:
                return replace(move, secret_value=self._secrets[move.action.secret])
            return move
        return None

    def _keep_time(self, stage: Stage, recorded: StepRecord) -> None:
        if self._mode == "adaptive":
            self._await_late_changes(stage)
        elif self._unjudged:
            interval = ((recorded.ms or 0) - (self._unjudged.ms or 0)) / 1000
            stage.run.pause(self._sent_at + interval - time.monotonic())
            if stage.is_stale():
                stage.observe_again()

    def _keep_taps_apart(self, stage: Stage, move: Move) -> None:
        """We are quicker than a person, and two taps on one spot would become a double tap."""
        last, self._last_action = self._last_action, move.action
        if isinstance(last, Touch) and isinstance(move.action, Touch):
            near = stage.snapshot.window.geometry.pixels(DOUBLE_TAP_SLOP_DP)
            if math.dist(last.start, move.action.start) < near:
                time.sleep(max(0, stage.acted_at + DOUBLE_TAP_SECONDS - time.monotonic()))

    def _await_late_changes(self, stage: Stage) -> None:
        """This device may be slower than the recorded one, so give its screen time to fill in."""
        if not (self._unjudged and (expected := self._unjudged.after)):
            return
        words = _words(screens.hierarchy_of(expected))

        def is_ready() -> bool:
            window = stage.snapshot.window
            lacks_keyboard = expected.window.keyboard and not window.keyboard
            return not lacks_keyboard and _resembles(_words(stage.snapshot.hierarchy), words)

        if not is_ready():
            seconds = min(self._unjudged.late_ms / 1000 + GRACE_SECONDS, PATIENCE_SECONDS)
            any(is_ready() for _ in self._seeker(stage).changes(seconds))

    def _seeker(self, stage: Stage) -> Seeker:
        return Seeker(stage, before_first_move=lambda: self._judge(stage))

    def _judge(self, stage: Stage) -> None:
        """Compare the last step's screen, now that it has stopped changing."""
        recorded, self._unjudged = self._unjudged, None
        stage.note_observation()
        # An expectation changes nothing, so the step before it has had this screen compared.
        if recorded is None or recorded.after is None or isinstance(recorded.action, Expect):
            return
        step, snapshot, expected = stage.step, stage.snapshot, recorded.after

        def compared() -> Iterator[Event]:
            actual = screens.screen_of(stage.scribe.stored(snapshot), snapshot.image)
            yield ScreensCompared(step, expected, compare(screens.screen_of(expected), actual))

        stage.scribe.compose(compared)

    def _abandon(
        self, stage: Stage, verdict: Verdict, reason: str, *, show_screen: bool = True
    ) -> None:
        self._judge(stage)
        step, snapshot = self._index, stage.snapshot
        action = self._steps[step - 1].action
        assert action
        stage.step = step
        stage.scribe.compose(
            lambda: [
                StepAbandoned(
                    step,
                    action,
                    verdict,
                    reason,
                    stage.scribe.stored(snapshot) if show_screen else None,
                )
            ]
        )


def _words(hierarchy: Hierarchy | None) -> set[str]:
    nodes = hierarchy.nodes if hierarchy else []
    return {node.text for node in nodes if node.text and not node.password}


def _resembles(words: set[str], expected: set[str]) -> bool:
    """Half is enough, since a smaller screen shows fewer of the same rows."""
    return 2 * len(words & expected) > len(expected) or not expected
