"""Cuts a picture into marks: the words, icons and illustrations that a layout moves about."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from devices.android.geometry import Rect
from devices.control.interfaces import Image
from sessions.visual import raster

EDGE = 26  # levels of 255
RULE = 100  # pixels from which a straight edge is an outline, which stretches with the layout
MAX_GLYPHS = 8000
MAX_MARKS = 1200
THUMBNAIL = (16, 8)
WITHIN_WORDS = 0.07  # the gap that is bridged on each side of a glyph, as a share of its height


@dataclass(frozen=True)
class Sheet:
    """A picture at the size at which it is examined."""

    image: Image
    gap: float = WITHIN_WORDS

    @property
    def bounds(self) -> Rect:
        return Rect(0, 0, self.image.shape[1], self.image.shape[0])

    @cached_property
    def shades(self) -> Image:
        """Softened, since two densities never draw an edge equally sharp."""
        return np.asarray(cv2.GaussianBlur(raster.grey(self.image), (3, 3), 0.7))

    @cached_property
    def edges(self) -> Image:
        return raster.above(raster.contrast(raster.grey(self.image)), EDGE)

    @cached_property
    def rules(self) -> Image:
        return _rules(self.edges, RULE, 1) | _rules(self.edges, 1, RULE)

    @cached_property
    def marks(self) -> list[Rect]:
        """In reading order."""
        ink = self.edges & ~self.rules
        joined = np.zeros_like(ink)
        for glyph in _largest(raster.blobs(ink), MAX_GLYPHS):
            if glyph.height < RULE // 2:
                reach = int(self.gap * glyph.height)
                widened = Rect(glyph.left - reach, glyph.top, glyph.right + reach, glyph.bottom)
                raster.crop(joined, widened)[:] = 255
        marks = []
        for box in _largest(raster.blobs(joined | ink), MAX_MARKS):
            x, y, width, height = cv2.boundingRect(raster.crop(ink, box))
            if min(width, height) >= 3 and max(width, height) >= 5:
                marks.append(raster.shifted(Rect(x, y, x + width, y + height), *box[:2]))
        return sorted(marks, key=lambda mark: (mark.top, mark.left))

    @cached_property
    def boxes(self) -> NDArray[np.int64]:
        return np.array(self.marks, np.int64).reshape(-1, 4)

    @cached_property
    def looks(self) -> NDArray[np.float32]:
        """A unit vector for each mark, whatever its size and colours."""
        looks = np.zeros((len(self.marks), THUMBNAIL[0] * THUMBNAIL[1]), np.float32)
        for look, mark in zip(looks, self.marks, strict=True):
            patch = raster.crop(self.shades, mark)
            look[:] = cv2.resize(patch, THUMBNAIL, interpolation=cv2.INTER_AREA).ravel()
        looks -= looks.mean(axis=1, keepdims=True)
        return np.asarray(looks / np.maximum(1, np.linalg.norm(looks, axis=1, keepdims=True)))

    def is_outline(self, mark: Rect) -> bool:
        """The corner of a card or the end of a button, which comes and goes with its size."""
        if min(mark.width, mark.height) > RULE:
            inside = raster.crop(self.edges, mark)
            return cv2.countNonZero(inside) < 0.08 * mark.area and self._touches_a_rule(mark)
        return mark.width < RULE and self._touches_a_rule(mark)

    def _touches_a_rule(self, mark: Rect) -> bool:
        return bool(raster.crop(self.rules, mark.grown(1)).any())


def resemblance(one: Sheet, other: Sheet) -> NDArray[np.float32]:
    """From 0 to 1, for each mark of one and each of the other that has about its shape."""
    sizes = [sheet.boxes[:, 2:] - sheet.boxes[:, :2] for sheet in (one, other)]
    shapes = [np.log(size[:, 0] / size[:, 1]) for size in sizes]
    slack = 0.1 + 2 / sizes[0].min(axis=1, keepdims=True)
    same_shape = np.abs(shapes[0][:, None] - shapes[1]) < slack
    if not same_shape.size:
        return np.zeros(same_shape.shape, np.float32)
    # OpenCV multiplies on this thread; NumPy's pool would spin on every core afterwards.
    products = cv2.gemm(one.looks, other.looks, 1, np.empty(0), 0, flags=cv2.GEMM_2_T)
    return np.asarray(np.abs(products) * same_shape, np.float32)


def _rules(edges: Image, width: int, height: int) -> Image:
    """Long straight edges. Averaging finds them in a time that does not grow with their length."""
    middles = raster.above(np.asarray(cv2.blur(edges, (width | 1, height | 1))), 254)
    return raster.above(np.asarray(cv2.blur(middles, (width | 1, height | 1))), 0)


def _largest(boxes: list[Rect], count: int) -> list[Rect]:
    return boxes if len(boxes) <= count else sorted(boxes, key=lambda box: -box.area)[:count]
