"""Whether two patches show one shape, drawn at different densities and in any colours."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from devices.control.interfaces import Image
from sessions.visual import raster

PLAIN = 24  # levels of 255 within which a patch shows nothing
STRAY = 0.42  # the share of its contrast by which a pixel may stand out from its counterparts
DRIFT = 3  # pixels by which whole-pixel spacing moves a letter against the next
LETTER = 9  # columns that must move as one
TALLEST_LINE = 90
REACH = np.ones((3, 3), np.uint8)


def same_shape(one: Image, other: Image) -> bool:
    spans = [high - low for low, high, _, _ in map(cv2.minMaxLoc, (one, other))]
    if max(spans) < PLAIN:
        return True
    if min(spans) < 0.15 * max(spans):
        return False
    first, second = _stretched(one), _stretched(other)
    if cv2.norm(first, ~second) < cv2.norm(first, second) / 2:
        second = ~second
    slack = round(255 * max(STRAY, 14 / max(spans)))
    if cv2.norm(first, second, cv2.NORM_INF) <= slack:
        return True
    if TALLEST_LINE / 2 < len(first) <= 2 * TALLEST_LINE:  # large type drifts in proportion
        first, second = (raster.scaled(p, TALLEST_LINE / 2 / len(p)) for p in (first, second))
    if len(first) > TALLEST_LINE:
        stray = raster.beyond_neighbours(first, second, np.ones((5, 5), np.uint8))[1:-1, 1:-1]
        return bool(np.count_nonzero(stray > slack) <= stray.size // 1000)
    return _letters_fit(first, second, slack) and _letters_fit(second, first, slack)


def _stretched(patch: Image) -> Image:
    return np.asarray(cv2.normalize(patch, np.empty(0), 0, 255, cv2.NORM_MINMAX))


def _letters_fit(probe: Image, base: Image, slack: int) -> bool:
    """Each column belongs to some run of columns that fits, once shifted a little."""
    width = probe.shape[1]
    limits = (
        cv2.copyMakeBorder(limit, 0, 0, DRIFT, DRIFT, cv2.BORDER_CONSTANT, value=(anything,))
        for limit, anything in (
            (np.maximum(cv2.erode(base, REACH), slack) - slack, 0),
            (np.minimum(cv2.dilate(base, REACH), 255 - slack) + slack, 255),
        )
    )
    low, high = (sliding_window_view(limit[1:-1], width, axis=1) for limit in limits)
    rows = probe[1:-1, None]
    fits = np.asarray(~((rows < low) | (rows > high)).any(axis=0), np.uint8)
    runs = cv2.morphologyEx(fits, cv2.MORPH_OPEN, np.ones((1, LETTER), np.uint8))
    return bool(runs.any(axis=0).all())
