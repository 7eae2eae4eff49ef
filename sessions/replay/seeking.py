"""Waits for a recorded widget, and brings it within reach if it is off screen."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from devices.android.geometry import Point
from devices.android.hierarchy import Hierarchy, Node
from devices.control.interfaces import Snapshot
from sessions.log.events import Decision, RevealTried, Verdict, WidgetSought
from sessions.loop import moves
from sessions.loop.moves import Move
from sessions.loop.stage import Stage
from sessions.replay import scrolling
from sessions.replay.locating import Location, locate

PATIENCE_SECONDS = 8.0  # longer than the five after which Android reports a hang
GRACE_SECONDS = 1.0  # a still screen may yet change by itself, so we do not disturb it at once
POLL_SECONDS = 0.1
MAX_SCROLLS = 30  # forward; twice as many back
MAX_CONTAINERS = 2
REST_LOOKS = 3


class AbandonedError(Exception):
    """The step cannot, or need not, be performed."""

    def __init__(self, verdict: Verdict, reason: str) -> None:
        super().__init__(reason)
        self.verdict = verdict


@dataclass(frozen=True)
class Quarry:
    hierarchy: Hierarchy  # the recorded screen
    node: Node
    activity: str | None
    name: str
    # Where to touch a sighted widget, or None if it will not do as it is.
    approach: Callable[[Node, Snapshot], Point | None]


class Seeker:
    """Works on one step. Until it first moves something, what it sees is the last step's doing."""

    def __init__(self, stage: Stage, before_first_move: Callable[[], None]) -> None:
        self.stage = stage
        self._before_first_move = before_first_move
        self._moved = False
        self._location: Location | None = None

    def find(self, quarry: Quarry, *, reveal: bool = True) -> tuple[Node, Point]:
        """Raises AbandonedError, after putting what it saw on record."""
        try:
            for _ in self._attempts(quarry, reveal):
                if found := self._sight_at_rest(quarry):
                    return found
                if self.stage.log.crashes:
                    raise AbandonedError(Verdict.SKIPPED, "The app crashed before this step.")
            raise self._failure(quarry)
        finally:
            self._report()

    def make(self, move: Move) -> None:
        """A move of the replay's own, which the recording did not have."""
        if not self._moved:
            self._before_first_move()
            self._moved = True
        self.stage.run.check()
        self.stage.send(move)
        self.stage.scribe.write(RevealTried(self.stage.step + 1, move.action, move.inputs))
        self.stage.look()

    def note(self, move: Move) -> None:
        """A move of the replay's own that finished the last step."""
        self.stage.scribe.write(RevealTried(self.stage.step, move.action, move.inputs))

    def close_keyboard(self) -> None:
        # Back leaves the screen if the keyboard has gone since we looked, so ask again.
        if self.stage.snapshot.window.keyboard and self.stage.device.window().keyboard:
            self.make(moves.press("BACK"))

    def changes(self, seconds: float) -> Iterator[None]:
        """Yields whenever the screen has changed, until the time is up or the app crashes."""
        stage, deadline = self.stage, time.monotonic() + seconds
        while time.monotonic() < deadline and not stage.log.crashes:
            stage.run.pause(POLL_SECONDS)
            if stage.is_stale() or stage.snapshot.hierarchy is None:
                self._look()
                yield

    def _look(self) -> None:
        if self._moved:
            self.stage.look()
        else:
            self.stage.observe_again()

    def _attempts(self, quarry: Quarry, reveal: bool) -> Iterator[None]:
        """Yields each time that there is something new to look at."""
        began = time.monotonic()
        if self.stage.device.channels.mirror.running and self.stage.is_stale():
            self._look()  # the video tells us for nothing
        yield
        if reveal and self.sighted() and self.stage.snapshot.window.keyboard:
            self.close_keyboard()
            yield
        yield from self.changes(GRACE_SECONDS)
        while self._is_unready(quarry) and time.monotonic() - began < PATIENCE_SECONDS:
            yield from self.changes(POLL_SECONDS)
            if self.stage.log.crashes:
                yield
        waited = time.monotonic() - began
        if reveal:
            yield from self._reveals(quarry)
        for _ in self.changes(PATIENCE_SECONDS - waited):
            yield
            if reveal:
                yield from self._reveals(quarry)
        yield

    def _is_unready(self, quarry: Quarry) -> bool:
        snapshot = self.stage.snapshot
        elsewhere = snapshot.window.activity != quarry.activity
        return elsewhere or bool(snapshot.moving) or snapshot.hierarchy is None

    def _reveals(self, quarry: Quarry) -> Iterator[None]:
        self.close_keyboard()
        yield
        recorded = next((n for n in quarry.node.ancestors() if n.scrollable), None)
        sideways = recorded is not None and scrolling.scrolls_sideways(recorded)
        for container in self._containers(quarry, recorded, sideways):
            for forward, limit in ((True, MAX_SCROLLS), (False, 2 * MAX_SCROLLS)):
                stroke = scrolling.stroke(container.bounds, sideways=sideways, forward=forward)
                for _ in range(limit):
                    before = _layout(self.stage.snapshot)
                    self.make(moves.scroll(*stroke))
                    yield
                    if _layout(self.stage.snapshot) == before:
                        break

    def _containers(self, quarry: Quarry, recorded: Node | None, sideways: bool) -> list[Node]:
        live = self.stage.snapshot.hierarchy
        if live is None or self.stage.snapshot.window.keyboard:  # a stroke over keys would type
            return []
        counterpart = locate(quarry.hierarchy, recorded, live).node if recorded else None
        if counterpart and counterpart.scrollable:
            return [counterpart]
        return scrolling.scrollables(live, sideways=sideways)[:MAX_CONTAINERS]

    def _sight_at_rest(self, quarry: Quarry) -> tuple[Node, Point] | None:
        """The rest of the screen may move for ever, as long as the widget keeps its place."""
        found = self._sight(quarry)
        for _ in range(REST_LOOKS):
            if not (
                found
                and any(r.intersection(found[0].bounds).area for r in self.stage.snapshot.moving)
            ):
                break
            self._look()
            bounds, found = found[0].bounds, self._sight(quarry)
            if found and found[0].bounds == bounds:
                break
        return found

    def _sight(self, quarry: Quarry) -> tuple[Node, Point] | None:
        snapshot = self.stage.snapshot
        if snapshot.hierarchy is None:
            self._location = None
            return None
        self._location = locate(quarry.hierarchy, quarry.node, snapshot.hierarchy)
        node = self._location.node
        point = quarry.approach(node, snapshot) if node else None
        return (node, point) if node and point else None

    def _failure(self, quarry: Quarry) -> AbandonedError:
        if self._location is None:
            problem = self.stage.snapshot.hierarchy_problem
            return AbandonedError(Verdict.ERROR, f"Cannot look for {quarry.name}. {problem}")
        if self._location.node:
            return AbandonedError(Verdict.DIVERGED, f"Cannot reach {quarry.name}.")
        return AbandonedError(Verdict.DIVERGED, f"Cannot find {quarry.name}.")

    def sighted(self) -> Node | None:
        return self._location.node if self._location else None

    def _report(self) -> None:
        if location := self._location:
            decision = Decision(
                bounds=location.node.bounds if location.node else None,
                confidence=round(location.confidence, 3),
                reason=location.reason,
                candidates=tuple(node.bounds for node in location.candidates),
            )
            self.stage.scribe.write(WidgetSought(self.stage.step + 1, decision))


def _layout(snapshot: Snapshot) -> list[tuple[object, ...]]:
    nodes = snapshot.hierarchy.nodes if snapshot.hierarchy else []
    return [(node.bounds, node.text, node.description) for node in nodes]
