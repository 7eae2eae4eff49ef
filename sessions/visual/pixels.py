"""Compares two screens of one profile, pixel by pixel."""

import cv2
import numpy as np

from devices.android.geometry import Rect
from devices.control.interfaces import Image
from devices.control.pixels import blank_out, differing_pixels, regions_of
from sessions.visual.results import Region
from sessions.visual.screen import Screen

TOLERANCE = 24  # of 255: above codec noise, below any change that a person would notice in a word
FLAT_TOLERANCE = 6  # for whole patches, where an eye sees far less
PATCH = 15
GAP_DP = 10
CARET_DP = 4


def changed_pixels(expected: Screen, actual: Screen) -> list[Region]:
    mask = differing_pixels(expected.image, actual.image, TOLERANCE)
    if cv2.countNonZero(mask):
        mask &= _beyond_smoothing(expected.image, actual.image)
    mask |= _tinted(expected.image, actual.image)
    for area in (*expected.masks, *actual.masks):
        blank_out(mask, area)
    boxes = regions_of(mask, min(64, round(GAP_DP * actual.scale)))
    return [
        Region("pixels", _describe(box, actual), box, box)
        for box in boxes
        if not _is_caret(box, actual)
    ]


def _beyond_smoothing(one: Image, other: Image) -> Image:
    """Anti-aliasing only ever gives a pixel a colour between those of its neighbours."""
    near, slack = np.ones((3, 3), np.uint8), np.full(3, float(TOLERANCE))
    mask = np.zeros(one.shape[:2], np.uint8)
    for base, probe in ((one, other), (other, one)):
        above = cv2.subtract(probe, cv2.dilate(base, near))
        below = cv2.subtract(cv2.erode(base, near), probe)
        mask[cv2.inRange(cv2.max(above, below), np.zeros(3), slack) == 0] = 255
    return mask


def _tinted(one: Image, other: Image) -> Image:
    slight = differing_pixels(one, other, FLAT_TOLERANCE)
    return np.asarray(cv2.morphologyEx(slight, cv2.MORPH_OPEN, np.ones((PATCH, PATCH), np.uint8)))


def _is_caret(box: Rect, screen: Screen) -> bool:
    nodes = screen.hierarchy.nodes if screen.hierarchy else []
    in_field = any(n.editable and n.focused and n.bounds.contains(box.centre) for n in nodes)
    return in_field and box.width <= CARET_DP * screen.scale


def _describe(box: Rect, screen: Screen) -> str:
    nodes = screen.hierarchy.nodes if screen.hierarchy else []
    named = (
        n for n in reversed(nodes) if n.bounds.contains(box.centre) and (n.text or n.description)
    )
    node = next(named, None)
    if node and not node.password:
        return f"“{node.label[:60]}” looks different."
    return f"An area of {box.width}×{box.height} at ({box.left}, {box.top}) looks different."
