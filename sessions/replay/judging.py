"""Compares each step's screen with the recorded one, once it has stopped changing."""

from collections.abc import Iterator

from msgspec.structs import replace

from devices.android import permissions
from devices.android.hierarchy import Hierarchy
from sessions.log import screens
from sessions.log.actions import Expect
from sessions.log.events import Event, ScreensCompared
from sessions.log.steps import StepRecord
from sessions.loop.stage import Stage
from sessions.replay.script import Script
from sessions.replay.seeking import GRACE_SECONDS, PATIENCE_SECONDS, Seeker
from sessions.visual import likeness
from sessions.visual.comparison import compare
from sessions.visual.fingerprint import fingerprint
from sessions.visual.results import Comparison


class Judge:
    def __init__(self, stage: Stage, script: Script) -> None:
        self.pending: StepRecord | None = None  # performed, and not yet compared
        self._stage = stage
        self._script = script
        self._is_baseline = False

    def expect(self, step: int, recorded: StepRecord) -> None:
        """The step is about to be performed."""
        baseline = self._script.baselines.screen(self._stage.profile, step)
        self._is_baseline = baseline is not None
        self.pending = replace(recorded, after=baseline or recorded.after)

    def await_outcome(self, seeker: Seeker) -> None:
        """This device may be slower than the recorded one, so give its screen time to fill in."""
        if not (self.pending and (expected := self.pending.after)):
            return
        recorded = screens.hierarchy_of(expected)
        if not permissions.is_prompting(recorded):
            seeker.allow_prompts()

        def is_ready() -> bool:
            lacks_keyboard = expected.window.keyboard and not seeker.snapshot.window.keyboard
            return not lacks_keyboard and _resembles(seeker.snapshot.hierarchy, recorded)

        if not (is_ready() or isinstance(self.pending.action, Expect)):
            seconds = min(self.pending.late_ms / 1000 + GRACE_SECONDS, PATIENCE_SECONDS)
            any(is_ready() for _ in seeker.changes(seconds))

    def conclude(self) -> None:
        stage, recorded, self.pending = self._stage, self.pending, None
        stage.note_observation()
        # An expectation changes nothing, so the step before it has had this screen compared.
        if recorded is None or recorded.after is None or isinstance(recorded.action, Expect):
            return
        if stage.run.started.kind != "replay" or recorded.after.picture != "own":
            return
        step, snapshot, expected = stage.step, stage.snapshot, recorded.after
        is_baseline = self._is_baseline
        unlike = not is_baseline and stage.profile.key != self._script.profile_key

        def compared() -> Iterator[Event]:
            was = screens.screen_of(expected, ignored=self._script.ignored_on(expected))
            now = screens.screen_of(stage.scribe.stored(snapshot), snapshot.image)
            if permissions.is_prompting(was.hierarchy) or permissions.is_prompting(now.hierarchy):
                reason = "A permission prompt is Android's own, and differs with the API level."
                comparison = Comparison("incomparable", reason, (), *likeness.measure(was, now))
            else:
                comparison = compare(was, now, stage.run.started.threshold, unlike=unlike)
            change = fingerprint(was, now, comparison)
            yield ScreensCompared(step, expected, comparison, change, is_baseline)

        stage.scribe.compose(compared)


def _resembles(live: Hierarchy | None, recorded: Hierarchy | None) -> bool:
    """Half of the shorter list is enough, since a smaller screen shows fewer of the same words."""
    here, there = (
        {node.text for node in (side.nodes if side else ()) if node.text and not node.password}
        for side in (live, recorded)
    )
    loading = live is not None and any("ProgressBar" in n.class_name for n in live.nodes)
    wanted = len(there) if loading else min(len(here), len(there))
    return not there or 2 * len(here & there) > wanted
