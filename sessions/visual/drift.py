"""Finds lists that came to rest elsewhere than recorded, since no two swipes are quite alike."""

from collections import Counter

from devices.android.geometry import Point, Rect
from devices.android.hierarchy import Hierarchy, Node

MAX_SHARE = 0.25  # of the list's size. A list that is further off has not scrolled as it did.


class Drift:
    """Only a list that was swiped can drift. In any other, rows that have moved are a change."""

    def __init__(self) -> None:
        self.areas: tuple[Rect, ...] = ()
        self._rotation = 0
        self._swiped: set[tuple[str, str, Rect]] = set()

    def note_swipe(self, hierarchy: Hierarchy, start: Point) -> None:
        under = (n for n in hierarchy.nodes if n.scrollable and n.bounds.contains(start))
        self._swiped.update(map(_identity, under))

    def follow(self, recorded: Hierarchy | None, live: Hierarchy | None) -> None:
        """Takes each step's two screens in turn."""
        if not (recorded and live):
            self.areas = ()
            return
        was, now = self._lists(recorded), self._lists(live)
        drifted = [now[one].bounds for one in now if one in was and _is_offset(was[one], now[one])]
        # A dump may hold only a menu or a dialog, with the list still showing behind it.
        earlier = self.areas if live.rotation == self._rotation else ()
        behind = [a for a in earlier if all(r.bounds.intersection(a) != a for r in live.roots)]
        self.areas, self._rotation = tuple(dict.fromkeys(drifted + behind)), live.rotation

    def _lists(self, hierarchy: Hierarchy) -> dict[object, Node]:
        found = {_identity(node): node for node in hierarchy.nodes if node.scrollable}
        return {identity: node for identity, node in found.items() if identity in self._swiped}


def _identity(container: Node) -> tuple[str, str, Rect]:
    return container.class_name, container.resource_id, container.bounds


def _is_offset(was: Node, now: Node) -> bool:
    """Most of the words that both show whole have moved, and by the same amount."""
    before, after = _places(was), _places(now)
    offsets = Counter(
        (new.left - old.left, new.top - old.top)
        for words, old in before.items()
        if (new := after.get(words)) and (new.width, new.height) == (old.width, old.height)
    )
    across, down = next((one for one, n in offsets.items() if 2 * n > offsets.total()), (0, 0))
    is_near = (
        abs(across) <= MAX_SHARE * now.bounds.width and abs(down) <= MAX_SHARE * now.bounds.height
    )
    return bool(across or down) and is_near


def _places(container: Node) -> dict[tuple[str, str], Rect]:
    """Of the words that occur once in it."""
    named = [
        ((node.text, node.description), node.bounds)
        for node in container.walk()
        if node is not container and (node.text or node.description)
    ]
    counts = Counter(words for words, _ in named)
    return {words: bounds for words, bounds in named if counts[words] == 1}
