"""Says which widget a person's action was meant for."""

from msgspec.structs import replace

from devices.android.geometry import Point, Rect
from devices.android.hierarchy import Hierarchy, Node
from devices.control.interfaces import Snapshot
from sessions.log.actions import SWEEPS, Target, Touch
from sessions.replay.locating import touched_widget
from sessions.replay.scrolling import scrolls_sideways

ANOTHER_SCREEN = 0.2  # the share of it that has changed


def widget_under(snapshot: Snapshot, point: Point) -> Node | None:
    """None on the keyboard, whose keys are in no dump, though the widgets behind them are."""
    keyboard = snapshot.window.keyboard
    if snapshot.hierarchy is None or (keyboard and keyboard.contains(point)):
        return None
    node = touched_widget(snapshot.hierarchy, point)
    # An app's background may extend behind the bars without getting their touches.
    on_a_bar = any(bar.contains(point) for bar in snapshot.window.system_bars)
    return None if node and on_a_bar and not node.interactive else node


def words_under(snapshot: Snapshot, point: Point) -> Node | None:
    """What an expectation is about: the label that was clicked, not the row that holds it."""
    if widget_under(snapshot, point) is None or snapshot.hierarchy is None:
        return None
    return words_at(snapshot.hierarchy, point)


def words_at(hierarchy: Hierarchy, point: Point) -> Node | None:
    under = [node for node in reversed(hierarchy.nodes) if node.bounds.contains(point)]
    return next((node for node in under if node.text or node.description), next(iter(under), None))


def focused_field(snapshot: Snapshot) -> Node | None:
    nodes = snapshot.hierarchy.nodes if snapshot.hierarchy else []
    return next((n for n in reversed(nodes) if n.focused and (n.editable or n.password)), None)


def targeted(touch: Touch, snapshot: Snapshot, changes: list[Rect] | None, fresh: bool) -> Touch:
    """`changes` are those between the snapshot and the touch, or None if nothing can tell."""
    node = widget_under(snapshot, touch.start)
    if touch.gesture in SWEEPS and node:
        node = _scrolled_by(touch, node, snapshot) or node
    if changes is None:
        elsewhere = not fresh
    else:
        changed = sum(region.area for region in changes)
        elsewhere = changed > ANOTHER_SCREEN * snapshot.window.geometry.bounds.area
    if elsewhere and touch.gesture not in SWEEPS:
        return replace(touch, hasty=True)
    if node is None:
        return touch
    dropped_on = widget_under(snapshot, touch.end) if touch.gesture == "drag" else None
    unsteady = any(region.contains(touch.start) for region in (*snapshot.moving, *(changes or ())))
    return replace(
        touch,
        target=Target.of(node, sure=fresh and not (unsteady or elsewhere)),
        drop=Target.of(dropped_on) if dropped_on and dropped_on is not node else None,
    )


def _scrolled_by(touch: Touch, node: Node, snapshot: Snapshot) -> Node | None:
    """A swipe along a list is for the list; one across it is for the row."""
    sideways = abs(touch.end.x - touch.start.x) > abs(touch.end.y - touch.start.y)
    nodes = snapshot.hierarchy.nodes if snapshot.hierarchy else []
    under = [n for n in reversed(nodes) if n.bounds.contains(touch.start)]
    return next(
        (
            container
            for container in (node, *node.ancestors(), *under)
            if container.scrollable and scrolls_sideways(container) == sideways
        ),
        None,
    )
