"""The loop: next action → aim → send → settle → observe → append."""

import time
from collections.abc import Iterator
from typing import Protocol

from devices.control.device import Device
from devices.control.interfaces import UNANSWERED, Snapshot
from devices.control.settling import changed_regions, settle
from devices.errors import DeviceError, UnsupportedInputError
from sessions.jobs import Run
from sessions.log import events
from sessions.log.actions import Expect, PressKey
from sessions.log.events import App, Event
from sessions.log.scribe import Scribe
from sessions.loop.claiming import cleaned_device
from sessions.loop.feed import Feed, broadcasting
from sessions.loop.log_watch import LogWatch
from sessions.loop.moves import Move, press

LATE_LOG_SECONDS = 8.0
PROMPT_SECOND_LOOKS = 3
MOVING_MARGIN_DP = 48  # a spinner or a clock strays beyond where a few frames saw it move
TROUBLE_DIALOGS = ("Application Error", "Application Not Responding")


class Source(Protocol):
    """Where actions come from: a person, or an earlier session."""

    def moves(self, stage: "Stage") -> Iterator[Move]:
        """Yield each action, aimed at `stage.snapshot`. It has been performed when we resume."""

    def failed(self, stage: "Stage", move: Move, error: DeviceError) -> None:
        """The move could not be sent. Raise to end the session."""


def conduct(run: Run, source: Source) -> None:
    with (
        cleaned_device(run) as (device, app),
        device.open_log() as tail,
        broadcasting(run.stream, device) as feed,
    ):
        scribe = Scribe(run.writer)
        log = LogWatch(tail, app.package, scribe)
        try:
            stage = Stage(run, device, app, scribe, log, feed)
            for move in source.moves(stage):
                try:
                    stage.perform(move)
                except DeviceError as error:
                    source.failed(stage, move, error)
            stage.note_observation()
            log.catch_up()
        finally:
            scribe.close()


class Stage:
    """A cleaned device, the latest look at it, and the steps taken so far."""

    def __init__(
        self, run: Run, device: Device, app: App, scribe: Scribe, log: LogWatch, feed: Feed
    ) -> None:
        self.run = run
        self.device = device
        self.app = app
        self.scribe = scribe
        self.log = log
        self.feed = feed
        self.step = 0  # the last one that was performed or abandoned
        self.snapshot = Snapshot(device.screen.capture(), device.window(), hierarchy=None)
        self._first_action_at: float | None = None
        self._settled_at = time.monotonic()
        self._unnoted: tuple[Snapshot, int] | None = None
        self._second_looks = 0
        self._crashes_before_step = 0

    def perform(self, move: Move) -> None:
        """Take the next step."""
        step, before = self.step + 1, self.snapshot
        self.note_observation()
        self.log.file_lines()
        self.log.begin(step)
        self._crashes_before_step = self.log.crashes
        self._first_action_at = self._first_action_at or time.monotonic()
        ms = round((time.monotonic() - self._first_action_at) * 1000)
        try:
            self.send(move)
        except UnsupportedInputError:
            self.log.clock.withdraw()
            raise
        self.step = step

        def performed() -> Iterator[Event]:
            screen = self.scribe.stored(before) if step > 1 else None
            yield events.ActionPerformed(step, move.action, screen, ms)
            for item in move.inputs:
                yield events.InputSent(step, item, before.window.geometry)

        self.scribe.compose(performed)
        if not isinstance(move.action, Expect):
            self.look()
        self._settled_at, self._second_looks = time.monotonic(), 0
        self._unnoted = self.snapshot, 0
        self.note_observation()
        if self._app_seems_hung():
            self._provoke_report()
        elif self._app_seems_hurt(before, move):
            self.log.await_crash(LATE_LOG_SECONDS, known=self._crashes_before_step)

    def send(self, move: Move) -> None:
        """Send inputs, once, and only while the device is ours."""
        self.scribe.check()
        if self.run.writer.grant:
            self.run.writer.grant.renew()
        move.send(self.device, self.snapshot.window.geometry)

    def look(self) -> None:
        self.snapshot = settle(self.device)
        self.feed.show(self.snapshot.image)
        self.log.look()

    def observe_again(self) -> None:
        """The screen went on changing after the last step, so what it shows now counts."""
        self.look()
        self._unnoted = self.snapshot, round((time.monotonic() - self._settled_at) * 1000)
        self._second_looks += 1
        # A slideshow would fill the disk, so its later looks are stored only when we move on.
        if self._second_looks <= PROMPT_SECOND_LOOKS:
            self.note_observation()

    def note_observation(self) -> None:
        if self._unnoted is None:
            return
        step, (snapshot, late_ms), self._unnoted = self.step, self._unnoted, None
        if snapshot.hierarchy is None:
            self.log.clock.silent.add(step)
        self.scribe.compose(
            lambda: [events.ScreenObserved(step, self.scribe.stored(snapshot), late_ms)]
        )

    def is_stale(self) -> bool:
        """Whether the screen has changed since the last look, other than where it was moving."""
        snapshot, image = self.snapshot, self.device.screen.capture()
        self.feed.show(image)
        self.log.look()
        nodes = snapshot.hierarchy.nodes if snapshot.hierarchy else []
        carets = [node.bounds for node in nodes if node.editable and node.focused]
        margin = snapshot.window.geometry.pixels(MOVING_MARGIN_DP)
        restless = [*carets, *(region.grown(margin) for region in snapshot.moving)]
        return any(
            all(region.intersection(change) != change for region in restless)
            for change in changed_regions(snapshot.image, image, snapshot.window)
        )

    def _app_seems_hung(self) -> bool:
        silent = self.snapshot.hierarchy_problem == UNANSWERED
        return silent and _shows(self.snapshot, self.app.package)

    def _provoke_report(self) -> None:
        """Android reports a hang only once an input goes unanswered, so send a harmless one."""
        self.send(probe := press("SHIFT_LEFT"))
        self.scribe.write(events.RevealTried(self.step, probe.action, probe.inputs))
        self.observe_again()
        if self.snapshot.hierarchy is None or (self.snapshot.window.focus or "").startswith(
            TROUBLE_DIALOGS
        ):
            self.log.await_crash(LATE_LOG_SECONDS, known=self._crashes_before_step)

    def _app_seems_hurt(self, before: Snapshot, move: Move) -> bool:
        """A crash can show on the screen well before its lines reach the log."""
        window, package = self.snapshot.window, self.app.package
        if self.log.crashes > self._crashes_before_step:
            return False
        if (window.focus or "").startswith(TROUBLE_DIALOGS) and window.focus != before.window.focus:
            return package in (window.focus or "")
        was_in_front = self.step == 1 or _shows(before, package)
        if was_in_front and not _shows(self.snapshot, package):
            return not isinstance(move.action, PressKey) and not self.device.apps.is_running(
                package
            )
        return False


def _shows(snapshot: Snapshot, package: str) -> bool:
    return (snapshot.window.activity or "").startswith(f"{package}/")
