"""What a comparison finds. Part of the stored format."""

from typing import Literal

from msgspec import Struct

from devices.android.geometry import Rect


class Region(Struct, frozen=True):
    kind: str  # pixels, missing, new, text, state, colour or clipped
    description: str
    bounds: Rect | None = None  # on the actual screen
    expected_bounds: Rect | None = None


class Comparison(Struct, frozen=True):
    verdict: Literal["same", "different", "incomparable"]
    reason: str
    regions: tuple[Region, ...] = ()
    histogram: float = 100.0  # percentages of likeness
    features: float = 100.0
