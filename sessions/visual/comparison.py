"""Decides whether a screen looks as expected."""

import cv2
import numpy as np

from devices.control.interfaces import Image
from devices.control.pixels import blank_out
from sessions.visual import likeness
from sessions.visual.pixels import changed_pixels
from sessions.visual.results import Comparison, Region
from sessions.visual.screen import Screen
from sessions.visual.widgets import changed_widgets

MAX_REGIONS = 100
BLACK = 8
SAME_SHAPE = 0.02  # by which two aspect ratios may differ


def compare(expected: Screen, actual: Screen) -> Comparison:
    for name, screen in (("expected", expected), ("actual", actual)):
        if _is_black(screen):
            reason = f"The {name} screen is black: it is off, or its app forbids screenshots."
            return Comparison("incomparable", reason, histogram=0, features=0)
    one_profile = expected.bounds == actual.bounds and expected.density == actual.density
    if one_profile and cv2.norm(expected.image, actual.image, cv2.NORM_INF) == 0:
        return Comparison("same", "Every pixel is the same.")
    small = likeness.reduced(expected.image), likeness.reduced(actual.image)
    measures = likeness.histogram(*small), likeness.features(*small)
    if one_profile:
        regions, same = changed_pixels(expected, actual), "The pixels that count are the same."
    elif expected.hierarchy and actual.hierarchy:
        regions, same = (
            changed_widgets(expected, actual),
            "The same widgets, laid out for this screen.",
        )
    elif _same_shape(expected, actual):
        regions, same = _changed_at_one_size(expected, actual), "The same picture at another size."
    else:
        reason = "Screens of different shapes can be compared only with both hierarchies."
        return Comparison("incomparable", reason, (), *measures)
    if not regions:
        return Comparison("same", same, (), *measures)
    more = f" And {len(regions) - 1} more." if len(regions) > 1 else ""
    return Comparison(
        "different", regions[0].description + more, tuple(regions[:MAX_REGIONS]), *measures
    )


def _is_black(screen: Screen) -> bool:
    # A look at the middle spares nearly every screen the copy that masking takes.
    margin = screen.bounds.height // 8
    middle = screen.image[margin : screen.bounds.height - margin]
    return (
        cv2.norm(middle, cv2.NORM_INF) < BLACK and cv2.norm(_unmasked(screen), cv2.NORM_INF) < BLACK
    )


def _unmasked(screen: Screen) -> Image:
    image = screen.image.copy()
    for area in screen.masks:
        blank_out(image, area)
    return image


def _same_shape(one: Screen, other: Screen) -> bool:
    ratios = [screen.bounds.width / screen.bounds.height for screen in (one, other)]
    return abs(ratios[0] / ratios[1] - 1) < SAME_SHAPE


def _changed_at_one_size(expected: Screen, actual: Screen) -> list[Region]:
    size = min((screen.bounds.width, screen.bounds.height) for screen in (expected, actual))
    one, other = (
        Screen(np.asarray(cv2.resize(_unmasked(screen), size, interpolation=cv2.INTER_AREA)))
        for screen in (expected, actual)
    )
    return [
        Region(
            r.kind,
            r.description,
            *(one.bounds.carry_area(r.bounds, s.bounds) for s in (actual, expected)),
        )
        for r in changed_pixels(one, other)
        if r.bounds
    ]
