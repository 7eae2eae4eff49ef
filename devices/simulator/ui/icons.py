"""Smooth masks for icons and corners. Pillow draws jagged shapes, so they are drawn large."""

import math
from functools import lru_cache

from PIL import Image, ImageDraw

ZOOM = 4

Stroke = list[tuple[float, float]]


def _ring(radius: float, start: int = 0, sweep: int = 360) -> Stroke:
    angles = map(math.radians, range(start, start + sweep + 1, 10))
    return [(12 + radius * math.cos(angle), 12 + radius * math.sin(angle)) for angle in angles]


_STAR: Stroke = [
    (12 + radius * math.sin(n * math.pi / 5), 12.5 - radius * math.cos(n * math.pi / 5))
    for n, radius in enumerate([9, 4.2] * 5 + [9])
]
# On a grid of 24.
STROKES: dict[str, list[Stroke]] = {
    "menu": [[(4, y), (20, y)] for y in (7, 12, 17)],
    "up": [[(20, 12), (5, 12)], [(11, 6), (5, 12), (11, 18)]],
    "more": [[(12, y), (12, y + 0.6)] for y in (5.5, 11.7, 17.9)],
    "sort": [[(4, y), (right, y)] for y, right in ((7, 20), (12, 15), (17, 10))],
    "export": [[(12, 15), (12, 4)], [(7, 9), (12, 4), (17, 9)], [(5, 20), (19, 20)]],
    "plus": [[(12, 5), (12, 19)], [(5, 12), (19, 12)]],
    "check": [[(5, 13), (10, 18), (20, 7)]],
    "note": [
        [(5, 3), (19, 3), (19, 21), (5, 21), (5, 3)],
        *([(9.0, y), (15.0, y)] for y in (9.0, 14.0)),
    ],
    "star": [_STAR],
    "starred": [_STAR],
    "triangle": [[(17, 5), (17, 19), (6, 12), (17, 5)]],
    "circle": [_ring(7)],
    "chosen": [_ring(7), _ring(2.5), _ring(1)],
    "square": [[(6, 6), (18, 6), (18, 18), (6, 18), (6, 6)]],
    "battery": [[(9, 8), (15, 8), (15, 17), (9, 17), (9, 8)], [(11, 6.5), (13, 6.5)]],
}
FILLED = ("starred", "battery")


@lru_cache(64)
def icon_mask(name: str, side: int, spin: int) -> Image.Image:
    mask, unit = Image.new("L", (side * ZOOM, side * ZOOM)), side * ZOOM / 24
    pen, nib = ImageDraw.Draw(mask), unit * (1.7 if name == "more" else 1)
    for stroke in [_ring(10, spin, 260)] if name == "spinner" else STROKES[name]:
        points = [(x * unit, y * unit) for x, y in stroke]
        if name in FILLED:
            pen.polygon(points, fill=255)
        pen.line(points, fill=255, width=round(2 * nib))
        for x, y in points:
            pen.ellipse((x - nib, y - nib, x + nib, y + nib), fill=255)
    return mask.reduce(ZOOM)


@lru_cache(64)
def rounded_mask(width: int, height: int, radius: int) -> Image.Image:
    radius = max(1, min(radius, width // 2, height // 2))
    disc = Image.new("L", (2 * radius * ZOOM, 2 * radius * ZOOM))
    ImageDraw.Draw(disc).ellipse((0, 0, disc.width - 1, disc.height - 1), fill=255)
    disc, mask = disc.reduce(ZOOM), Image.new("L", (width, height), 255)
    for x, left in ((0, 0), (radius, width - radius)):
        for y, top in ((0, 0), (radius, height - radius)):
            mask.paste(disc.crop((x, y, x + radius, y + radius)), (left, top))
    return mask
