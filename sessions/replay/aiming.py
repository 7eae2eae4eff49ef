"""Aims a recorded action at the screen in front of us."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from devices.android.geometry import Point, Rect
from devices.android.hierarchy import Node
from devices.control.interfaces import Pointer, Snapshot, Window
from sessions.log import screens
from sessions.log.actions import (
    MULTI_FINGER,
    SWEEPS,
    Expect,
    Launch,
    PressKey,
    Target,
    Touch,
    TypeText,
)
from sessions.log.events import Decision, Verdict, WidgetSought
from sessions.log.steps import StepRecord
from sessions.loop import moves
from sessions.loop.moves import Move, pointers_in
from sessions.recording.targeting import widget_under
from sessions.replay import retracing
from sessions.replay.seeking import AbandonedError, Quarry, Seeker

BLIND_CONFIDENCE = 0.3


class ExactAim:
    """Sends what was recorded, scaled to the screen, whatever is there."""

    reveals = False

    def __init__(self, seeker: Seeker, recorded: StepRecord) -> None:
        self.seeker = seeker
        self.stage = seeker.stage
        self.recorded = recorded

    def move(self) -> Move:
        match action := self.recorded.action:
            case Launch():  # another build may have another launcher activity
                return Move(Launch(action.package, self.stage.app.activity))
            case Touch():
                return self.touch(action)
            case TypeText():
                # Touches on another device's keyboard are not what we send.
                keys = (item for item in self.recorded.inputs if not isinstance(item, Pointer))
                return Move(self.typing(action), tuple(keys))
            case PressKey():
                return Move(self.key(action), tuple(self.recorded.inputs))
            case Expect():
                return Move(self.expectation(action))
        assert action
        return Move(action)

    def touch(self, touch: Touch) -> Move:
        pointers = self.scaled(self.was.geometry.bounds, self.now.geometry.bounds)
        return self.touching(touch, pointers, widget_under(self.stage.snapshot, pointers[0].point))

    def typing(self, typing: TypeText) -> TypeText:
        return replace(typing, target=None)

    def key(self, press: PressKey) -> PressKey:
        return press

    def expectation(self, expect: Expect) -> Expect:
        def met(node: Node, snapshot: Snapshot) -> Point | None:
            visible = retracing.is_exposed(node.bounds.centre, snapshot)
            return node.bounds.centre if visible and expect.text in (None, node.label) else None

        try:
            node, _ = self.find(expect.target, met)
        except AbandonedError:
            sighted = self.seeker.sighted()
            if sighted and expect.text not in (None, sighted.label):
                reason = f"Expected “{expect.text}”, but it says “{sighted.label}”."
                raise AbandonedError(Verdict.DIVERGED, reason) from None
            raise
        return replace(expect, target=Target.of(node))

    @property
    def was(self) -> Window:
        assert self.recorded.before
        return self.recorded.before.window

    @property
    def now(self) -> Window:
        return self.stage.snapshot.window

    def find(
        self,
        target: Target,
        approach: Callable[[Node, Snapshot], Point | None],
        *,
        reveal: bool = True,
    ) -> tuple[Node, Point]:
        hierarchy = screens.hierarchy_of(self.recorded.before)
        node = target.node_in(hierarchy) if hierarchy else None
        if hierarchy is None or node is None:
            raise AbandonedError(Verdict.ERROR, f"The recorded screen does not hold {target}.")
        quarry = Quarry(hierarchy, node, self.was.activity, str(target), approach)
        return self.seeker.find(quarry, reveal=reveal and self.reveals)

    def scaled(self, source: Rect, onto: Rect) -> list[Pointer]:
        pointers = pointers_in(self.recorded.inputs)
        return retracing.scaled(pointers, source, onto, self.now.geometry.bounds)

    def touching(
        self, touch: Touch, pointers: Sequence[Pointer], node: Node | None, drop: Node | None = None
    ) -> Move:
        aimed = Touch(
            touch.gesture,
            *moves.midpoints(pointers),
            target=Target.of(node) if node else None,
            drop=Target.of(drop) if drop else None,
        )
        return Move(aimed, tuple(pointers))


class AdaptiveAim(ExactAim):
    """Finds each widget again, and keeps the touch's place within it."""

    reveals = True

    def touch(self, touch: Touch) -> Move:
        if touch.target is None:
            return self._blind_touch(touch)
        recorded_bounds = touch.target.bounds
        sweeps = touch.gesture in SWEEPS

        def approach(node: Node, snapshot: Snapshot) -> Point | None:
            point = recorded_bounds.carry(touch.start, node.bounds)
            if sweeps:
                return point if retracing.is_exposed(point, snapshot) else None
            return retracing.reachable_point(node, point, snapshot)

        node, start = self.find(touch.target, approach)
        if touch.gesture in MULTI_FINGER:
            recorded = pointers_in(self.recorded.inputs)
            spread = retracing.spread(
                recorded, touch.start, recorded_bounds, start, node.bounds, self.now.geometry.bounds
            )
            return self.touching(touch, spread, node)
        if sweeps or (touch.gesture == "drag" and touch.drop is None):
            return self.touching(touch, self.scaled(recorded_bounds, node.bounds), node)
        recorded = pointers_in(self.recorded.inputs)
        pointers = retracing.shifted(recorded, start, self.was.geometry, self.now.geometry)
        if (drop := touch.drop) is None:
            return self.touching(touch, pointers, node)
        # Scrolling to the place of the drop would move the widget that we are about to pick up.
        dropped_on, end = self.find(
            drop, lambda found, _: drop.bounds.carry(touch.end, found.bounds), reveal=False
        )
        pointers = retracing.bent(pointers, end, self.now.geometry.bounds)
        return self.touching(touch, pointers, node, dropped_on)

    def typing(self, typing: TypeText) -> TypeText:
        if typing.target is None:
            return typing

        def approach(field: Node, snapshot: Snapshot) -> Point | None:
            centre = field.bounds.centre
            return centre if field.focused else retracing.reachable_point(field, centre, snapshot)

        field, point = self.find(typing.target, approach)
        if not field.focused:
            self.seeker.make(moves.tap(point))
            field, _ = self.find(typing.target, approach, reveal=False)
        if not field.focused:
            raise AbandonedError(Verdict.DIVERGED, f"Cannot focus {typing.target}.")
        return replace(typing, target=Target.of(field))

    def key(self, press: PressKey) -> PressKey:
        """Back closes the keyboard if there is one, and otherwise leaves the screen."""
        if press.key == "BACK" and not self.was.keyboard:
            self.seeker.close_keyboard()
        elif press.key == "BACK" and not self.now.keyboard:
            raise UnneededError("This Back closed the keyboard, which is not showing here.")
        return press

    def _blind_touch(self, touch: Touch) -> Move:
        """A touch on no widget: the keyboard, a bar, beside a dialog, or a screen with no dump."""
        source, onto, place = self._areas(touch.start)
        pointers = self.scaled(source, onto)
        node = widget_under(self.stage.snapshot, pointers[0].point)
        knew_its_widgets = self.recorded.before and self.recorded.before.hierarchy
        if touch.hasty and source != onto:
            reason = (
                "The recorded touch came before its screen was captured, so its widget is unknown."
            )
            raise AbandonedError(Verdict.DIVERGED, reason)
        if touch.gesture not in SWEEPS and knew_its_widgets and node and not touch.hasty:
            reason = f"The recorded touch was on no widget, but would hit {Target.of(node)} here."
            raise AbandonedError(Verdict.DIVERGED, reason)
        reason = f"No widget was recorded, so the touch keeps its place {place}."
        confidence = 1.0 if source == onto and node is None else BLIND_CONFIDENCE
        self.stage.scribe.write(
            WidgetSought(self.stage.step + 1, Decision(None, confidence, reason))
        )
        return self.touching(touch, pointers, None)

    def _areas(self, point: Point) -> tuple[Rect, Rect, str]:
        was, now = self.was, self.now
        screen = was.geometry.bounds
        for bar in (bar for bar in was.system_bars if bar.contains(point)):
            middle = screen.carry(bar.centre, now.geometry.bounds)
            nearest = min(
                now.system_bars,
                key=lambda other: abs(other.centre.x - middle.x) + abs(other.centre.y - middle.y),
                default=None,
            )
            if nearest:
                return bar, nearest, "on the system bar"
        if was.keyboard and was.keyboard.contains(point):
            if was.keyboard != now.keyboard:
                reason = (
                    "The recording touched a key of the on-screen keyboard, which differs here."
                )
                raise AbandonedError(Verdict.DIVERGED, reason)
            return was.keyboard, was.keyboard, "on the keyboard"
        return screen, now.geometry.bounds, "on the screen"


class UnneededError(Exception):
    """This layout does without the step, and the replay goes on."""
