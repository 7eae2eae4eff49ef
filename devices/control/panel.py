"""The physical panel, on which a screen of another size is centred and scaled to fit."""

import re

from devices.adb.link import Link
from devices.android.geometry import Rect

Size = tuple[int, int]


def read_sizes(link: Link) -> tuple[Size | None, Size | None]:
    """The panel's, and the one that overrides it."""
    found = re.findall(r"(\w+) size: (\d+)x(\d+)", link.run("wm", "size").text)
    sizes = {kind: (int(width), int(height)) for kind, width, height in found}
    return sizes.get("Physical"), sizes.get("Override")


def fitted(screen: Size, panel: Size) -> Rect:
    """Rounded as Android's LogicalDisplay rounds it."""
    width = min(panel[0], screen[0] * panel[1] // screen[1])
    height = min(panel[1], screen[1] * panel[0] // screen[0])
    left, top = (panel[0] - width) // 2, (panel[1] - height) // 2
    return Rect(left, top, left + width, top + height)
