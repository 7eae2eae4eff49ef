"""What a comparison finds. Part of the stored format."""

from typing import Literal

from msgspec import Struct

from devices.android.geometry import Rect

MAX_REGIONS = 100


class Region(Struct, frozen=True):
    # pixels, missing, new, text, changed, moved, state, colour, clipped, overlapping or offscreen
    kind: str
    description: str
    bounds: Rect | None = None  # on the actual screen
    expected_bounds: Rect | None = None


class Comparison(Struct, frozen=True):
    verdict: Literal["same", "different", "incomparable"]
    reason: str
    regions: tuple[Region, ...] = ()
    histogram: float = 100.0  # percentages of likeness
    features: float = 100.0
