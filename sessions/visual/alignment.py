"""Finds the marks of one picture in another that was laid out for a different screen."""

import math
from dataclasses import dataclass, field

import cv2
import numpy as np

from devices.android.geometry import Rect
from devices.control.interfaces import Image
from sessions.visual import raster
from sessions.visual.marks import RULE, WITHIN_PHRASES, Sheet, resemblance

SURVEY_PIXELS = 700_000
WORKING_PIXELS = 1_100_000  # for the smaller picture; the other may have four times as many
ALIKE = 0.7
STRAY = 0.2  # the share of its contrast by which a pixel may stand out from its counterparts
SLIDE = 4  # pixels by which rounding moves a mark against its neighbour
CHUNK = 32
TRIES = 4


@dataclass
class Side:
    """A sheet, and where each of its marks has been found on the other."""

    sheet: Sheet
    found: dict[Rect, Rect] = field(default_factory=dict)

    @property
    def lost(self) -> list[Rect]:
        return [mark for mark in self.sheet.marks if mark not in self.found]


def at_one_scale(one: Image, other: Image) -> tuple[Sheet, Sheet]:
    """Both, reduced so that a word is as large on one as on the other."""
    ratio = _scale_between(one, other)
    factors = min(1, ratio), min(1, 1 / ratio)
    areas = [image.size / 3 * f**2 for image, f in zip((one, other), factors, strict=True)]
    shrink = min(1, math.sqrt(WORKING_PIXELS / max(min(areas), max(areas) / 4)))
    return (
        Sheet(raster.scaled(one, factors[0] * shrink)),
        Sheet(raster.scaled(other, factors[1] * shrink)),
    )


def align(one: Sheet, other: Sheet) -> tuple[Side, Side]:
    first, second = Side(one), Side(other)
    _pair_lookalikes(first, second)
    # Letters run together differently at each density, so the rest are sought in the pixels.
    for _ in range(2):
        count = len(first.found) + len(second.found)
        _seek_beside_neighbours(first, other)
        _seek_beside_neighbours(second, one)
        if count == len(first.found) + len(second.found):
            break
    return first, second


def _scale_between(one: Image, other: Image) -> float:
    """The ratio of widths on which most lookalike phrases agree."""
    by_size = min(other.shape[:2]) / min(one.shape[:2])
    factors = [min(1, math.sqrt(3 * SURVEY_PIXELS / image.size)) for image in (one, other)]
    first, second = (
        Sheet(raster.scaled(image, factor), WITHIN_PHRASES)
        for image, factor in zip((one, other), factors, strict=True)
    )
    alike = resemblance(first, second)
    if not alike.size or alike.max() < 0.85:
        return by_size
    sure = np.flatnonzero(alike.max(axis=1) >= 0.85)
    sides = [
        (boxes[:, 2:] - boxes[:, :2]).max(axis=1) - 2  # an edge is a pixel wider than its ink
        for boxes in (first.boxes[sure], second.boxes[alike.argmax(axis=1)[sure]])
    ]
    ratios = np.log(sides[1] / sides[0] * factors[0] / factors[1])
    weights = np.minimum(sides[0], RULE) ** 2
    agreeing = np.abs(ratios[:, None] - ratios) < 0.03
    best = agreeing[(agreeing * weights).sum(axis=1).argmax()]
    ratio = math.exp(np.average(ratios[best], weights=weights[best]))
    too_little = sides[0][best].sum() < RULE / 2
    return by_size if too_little or abs(ratio / by_size - 1) < 0.015 else ratio


def _pair_lookalikes(first: Side, second: Side) -> None:
    """The unmistakable go first, and then tell which of several equal marks is meant."""
    one, other = first.sheet, second.sheet
    alike = resemblance(one, other)
    if not alike.size:
        return
    lengths = [(s.boxes[:, 2:] - s.boxes[:, :2]).max(axis=1) for s in (one, other)]
    same_size = np.abs(lengths[0][:, None] - lengths[1]) <= 2 + 0.15 * lengths[0][:, None]
    alike *= same_size | (np.minimum.outer(*lengths) > RULE / 2)  # pictures stretch to fit
    likely = (alike > ALIKE) & (alike > alike.max(axis=1, keepdims=True) - 0.12)
    rivals = likely.sum(axis=1) + likely.sum(axis=0)[alike.argmax(axis=1)]
    doubtful = (rivals > 2) | (lengths[0] < CHUNK)
    free = np.ones(len(other.marks), bool)
    placed = np.zeros(len(one.marks), bool)
    shifts = np.zeros((len(one.marks), 2))
    stretch = np.divide(other.bounds[2:], one.bounds[2:])
    for index in np.argsort(doubtful, kind="stable"):
        mark, candidates = one.marks[index], np.flatnonzero(likely[index] & free)
        if not len(candidates):
            continue
        due = mark[:2] * stretch
        if placed.any():
            gaps = np.abs(one.boxes[:, :2] - mark[:2]) @ (1, 4)
            due = mark[:2] + shifts[np.where(placed, gaps, np.inf).argmin()]
        misses = np.abs(other.boxes[candidates, :2] - due) @ (1, 4)
        for candidate in candidates[np.argsort(misses, kind="stable")[:TRIES]]:
            twin = other.marks[candidate]
            if _look_the_same(one, mark, other, twin):
                first.found[mark], second.found[twin] = twin, mark
                free[candidate], placed[index] = False, True
                shifts[index] = np.subtract(twin[:2], mark[:2])
                break


def _look_the_same(one: Sheet, mark: Rect, other: Sheet, twin: Rect) -> bool:
    size = min(mark.width, twin.width), min(mark.height, twin.height)
    patches = (
        raster.resized(raster.crop(s.shades, m), size) for s, m in ((one, mark), (other, twin))
    )
    if _same_shape(*patches):
        return True
    return abs(mark.width - twin.width) < CHUNK and bool(_trace(one, mark, other, *twin[:2]))


def _same_shape(one: Image, other: Image) -> bool:
    """Whatever their colours, which are judged apart."""
    ranges = [high - low for low, high, _, _ in map(cv2.minMaxLoc, (one, other))]
    if max(ranges) < 24:
        return True
    if min(ranges) < 0.15 * max(ranges):
        return False
    first, second = (cv2.normalize(p, np.empty(0), 0, 255, cv2.NORM_MINMAX) for p in (one, other))
    limit = 255 * max(STRAY, 14 / max(ranges))
    for version in (second, ~second):
        stray = raster.beyond_neighbours(np.asarray(first), np.asarray(version))[1:-1, 1:-1]
        if np.count_nonzero(stray > limit) <= 1 + stray.size // 4000:
            return True
    return False


def _seek_beside_neighbours(side: Side, other: Sheet) -> None:
    known = np.array([(*mark, *twin) for mark, twin in side.found.items()]).reshape(-1, 8)
    for mark in side.lost:
        across = np.maximum(0, np.maximum(known[:, 0] - mark.right, mark.left - known[:, 2]))
        down = np.abs(known[:, 1] + known[:, 3] - mark.top - mark.bottom)
        near = known[np.argsort(across + 2 * down, kind="stable")[:TRIES]]
        places = [(mark.left + int(n[4] - n[0]), mark.top + int(n[5] - n[1])) for n in near]
        middle = side.sheet.bounds.carry(mark.centre, other.bounds)
        places.append((middle.x - mark.width // 2, middle.y - mark.height // 2))
        for x, y in {(x // 3, y // 3): (x, y) for x, y in places}.values():
            if twin := _trace(side.sheet, mark, other, x, y):
                side.found[mark] = twin
                break


def _trace(one: Sheet, mark: Rect, other: Sheet, x: int, y: int) -> Rect | None:
    """Follows a mark from about this corner, a little at a time, as letter spacing drifts."""
    x, y = x - mark.left, y - mark.top
    count = max(1, round(mark.width / max(CHUNK, mark.height)))
    pieces = []
    for place in range(count):
        left, right = (mark.left + mark.width * n // count for n in (place, place + 1))
        chunk = Rect(left, mark.top, right, mark.bottom).grown(1).intersection(one.bounds)
        window = raster.shifted(chunk, x, y).grown(SLIDE).intersection(other.bounds)
        if window.width < chunk.width or window.height < chunk.height:
            return None
        pattern = raster.crop(one.shades, chunk)
        if raster.crop(one.edges, chunk).any():
            area = raster.crop(other.shades, window)
            _, fit, _, best = cv2.minMaxLoc(cv2.matchTemplate(area, pattern, cv2.TM_CCOEFF_NORMED))
            if fit < ALIKE:
                return None
            x, y = window.left + best[0] - chunk.left, window.top + best[1] - chunk.top
        counterpart = raster.crop(other.shades, raster.shifted(chunk, x, y))
        if counterpart.shape != pattern.shape or not _same_shape(pattern, counterpart):
            return None
        pieces.append(raster.shifted(Rect(left, mark.top, right, mark.bottom), x, y))
    return raster.union(*pieces).intersection(other.bounds)
