"""Says which widget a person's action was meant for."""

from msgspec.structs import replace

from devices.android.geometry import Rect
from devices.android.hierarchy import Node
from devices.control.interfaces import Snapshot
from sessions.log.actions import SWEEPS, Target, Touch
from sessions.loop.pointing import widget_under
from sessions.replay.scrolling import scrolls_sideways

ANOTHER_SCREEN = 0.2  # the share of it that has changed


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
    nodes = snapshot.nodes
    under = [n for n in reversed(nodes) if n.bounds.contains(touch.start)]
    return next(
        (
            container
            for container in (node, *node.ancestors(), *under)
            if container.scrollable and scrolls_sideways(container) == sideways
        ),
        None,
    )
