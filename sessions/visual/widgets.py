"""Compares screens of different profiles widget by widget, so that reflow is no fault."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from functools import partial

import cv2
import numpy as np
from numpy.typing import NDArray

from devices.android.hierarchy import Hierarchy, Node
from devices.control.interfaces import Image
from sessions.visual.results import Region
from sessions.visual.screen import Screen

INK_CONTRAST = 60
COLOUR_TOLERANCE = 40
EDGE_DP = 6

Pair = tuple[Node, Node]


def changed_widgets(expected: Screen, actual: Screen) -> list[Region]:
    assert expected.hierarchy and actual.hierarchy
    before, after = _notable(expected.hierarchy), _notable(actual.hierarchy)
    scrolling = {
        _key(n) for h in (expected.hierarchy, actual.hierarchy) for n in h.nodes if n.scrollable
    }
    regions: list[Region] = []
    for was, now in _pair_off(before, after, lambda node: (_id(node), _words(node))):
        regions += _faults(was, now, expected, actual)
    # Rows share their ids, so only a widget that is alone with its id can have been reworded.
    alone = partial(_lone_id, expected.hierarchy, actual.hierarchy)
    for was, now in _pair_off(before, after, alone):
        if not (expected.is_masked(was.bounds) or actual.is_masked(now.bounds)):
            description = f"{_name(was)} now says {_name(now)}."
            regions.append(Region("text", description, now.bounds, was.bounds))
    for was in before:
        if not _excused(was, expected, actual.hierarchy, scrolling):
            regions.append(Region("missing", f"{_name(was)} is missing.", None, was.bounds))
    for now in after:
        if not _excused(now, actual, expected.hierarchy, scrolling):
            regions.append(Region("new", f"{_name(now)} is new.", now.bounds))
    return regions


def _notable(hierarchy: Hierarchy) -> list[Node]:
    return [
        n for n in hierarchy.nodes if n.bounds.area and (_words(n) or n.checkable or n.editable)
    ]


def _pair_off(before: list[Node], after: list[Node], key: Callable[[Node], Hashable]) -> list[Pair]:
    """Pairs those with the same key in screen order, and takes them out of both lists."""
    waiting: defaultdict[Hashable, list[Node]] = defaultdict(list)
    for node in reversed(after):
        waiting[key(node)].append(node)
    pairs = [(node, waiting[key(node)].pop()) for node in before if waiting[key(node)]]
    paired = {node for pair in pairs for node in pair}
    for nodes in (before, after):
        nodes[:] = [node for node in nodes if node not in paired]
    return pairs


def _lone_id(one: Hierarchy, other: Hierarchy, node: Node) -> Hashable:
    most = max(sum(n.resource_id == node.resource_id for n in h.nodes) for h in (one, other))
    return node.resource_id if node.resource_id and most == 1 else node


def _excused(node: Node, screen: Screen, other: Hierarchy, scrolling: set[Hashable]) -> bool:
    """The other screen has it scrolled out of sight, for all that we can tell."""
    holders = {_key(ancestor) for ancestor in node.ancestors()} & scrolling
    out_of_sight = any(n.scrollable and n.children and _key(n) in holders for n in other.nodes)
    return out_of_sight or screen.is_masked(node.bounds)


def _faults(was: Node, now: Node, expected: Screen, actual: Screen) -> Iterator[Region]:
    def fault(kind: str, what: str) -> Region:
        return Region(kind, f"{_name(now)} {what}.", now.bounds, was.bounds)

    if was.checked != now.checked:
        yield fault("state", f"is now {'on' if now.checked else 'off'}")
    if was.editable or not (
        was.text and _in_full_view(was, expected) and _in_full_view(now, actual)
    ):
        return
    before, after = expected.crop(was.bounds), actual.crop(now.bounds)
    narrower = now.bounds.width / actual.scale < was.bounds.width / expected.scale
    if np.abs(_background(before) - _background(after)).max() > COLOUR_TOLERANCE:
        yield fault("colour", "has changed colour")
    elif narrower and _is_clipped(_ink(before), expected.scale, _ink(after), actual.scale):
        yield fault("clipped", "is cut off")


def _is_clipped(before: Image, old_scale: float, after: Image, new_scale: float) -> bool:
    """Its text is shorter than before, has not wrapped, and runs up to an edge."""
    _, _, old_width, old_height = cv2.boundingRect(before)
    left, _, width, height = cv2.boundingRect(after)
    shorter = width / new_scale < old_width / old_scale - EDGE_DP
    wrapped = height / new_scale > old_height / old_scale + EDGE_DP
    return shorter and not wrapped and after.shape[1] - left - width <= EDGE_DP * new_scale


def _in_full_view(node: Node, screen: Screen) -> bool:
    assert screen.hierarchy
    area, nodes = node.bounds, screen.hierarchy.nodes
    at_an_end = any(
        holder.scrollable and (area.top <= holder.bounds.top or area.bottom >= holder.bounds.bottom)
        for holder in node.ancestors()
    )
    drawn_later = nodes[nodes.index(node) + 1 :]
    covered = any(n.interactive and n.bounds.intersection(area).area for n in drawn_later)
    inside = area.intersection(screen.bounds) == area
    return inside and not (at_an_end or covered or screen.is_masked(area))


def _background(image: Image) -> NDArray[np.float64]:
    rim = np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])
    return np.asarray(np.sort(rim, axis=0)[len(rim) // 2], np.float64)


def _ink(image: Image) -> Image:
    background = _background(image)
    ink = cv2.bitwise_not(cv2.inRange(image, background - INK_CONTRAST, background + INK_CONTRAST))
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(ink)
    # Rounded corners, outlines and underlines stretch with the widget, and are no letters.
    letters = boxes[:, cv2.CC_STAT_WIDTH] < 0.8 * image.shape[1]
    letters[[0, *labels[[0, 0, -1, -1], [0, -1, 0, -1]]]] = False
    return np.asarray(letters[labels], np.uint8)


def _id(node: Node) -> str:
    return node.resource_id.rpartition("/")[2]


def _key(node: Node) -> Hashable:
    return _id(node) or node.class_name


def _words(node: Node) -> str:
    """Versions of Android differ in what they give for a password, and in capitalising buttons."""
    return "" if node.password else " ".join((node.text or node.description).split()).casefold()


def _name(node: Node) -> str:
    words = "" if node.password else " ".join((node.text or node.description).split())
    return f"“{words[:60]}”" if words else _id(node) or node.class_name.rpartition(".")[2]
