from dataclasses import dataclass

from devices.android.geometry import Rect
from devices.android.hierarchy import Hierarchy
from devices.control.interfaces import Image

PHONE_WIDTH_DP = 400


@dataclass(frozen=True)
class Screen:
    image: Image
    hierarchy: Hierarchy | None = None
    density: int | None = None
    masks: tuple[Rect, ...] = ()  # nothing in these counts

    @property
    def bounds(self) -> Rect:
        return Rect(0, 0, self.image.shape[1], self.image.shape[0])

    @property
    def scale(self) -> float:
        """Pixels to a dp. A bare picture is taken to be a phone's."""
        return self.density / 160 if self.density else min(self.image.shape[:2]) / PHONE_WIDTH_DP

    def crop(self, area: Rect) -> Image:
        left, top, right, bottom = area.intersection(self.bounds)
        return self.image[top : max(top, bottom), left : max(left, right)]

    def is_masked(self, area: Rect) -> bool:
        return any(mask.intersection(area).area for mask in self.masks)
