"""Inputs through uiautomator2's server, whose calls return once the app has handled them."""

import time
from collections.abc import Sequence

from devices.android.geometry import Geometry
from devices.android.keycodes import KEYCODES
from devices.control.fast.automator import Automator
from devices.control.interfaces import InputChannel, Pointer
from devices.control.plain import TOUCH_SLOP_DP

# Each takes at least 5 ms, so a finger rests for the 100 ms over which Android measures a fling.
STEPS_PER_STROKE = 21
# Android gives a hung app 30 for each event, even after it reports the hang.
PATIENCE_SECONDS = 90.0


class AwaitedInput:
    """So a look can follow at once. What it cannot send goes through `input`, which also waits."""

    def __init__(self, automator: Automator, plain: InputChannel) -> None:
        self._automator = automator
        self._plain = plain

    def touch(self, pointers: Sequence[Pointer], geometry: Geometry) -> None:
        first, last = pointers[0], pointers[-1]
        if sum(pointer.phase == "down" for pointer in pointers) > 1:
            self._plain.touch(pointers, geometry)
        elif abs(last.x - first.x) + abs(last.y - first.y) <= geometry.pixels(TOUCH_SLOP_DP):
            self._send("click", *first.point, last.ms - first.ms)
        else:
            rest = last.point if pointers[-2].point == last.point else ()
            self._send("swipePoints", [*first.point, *last.point, *rest], STEPS_PER_STROKE)

    def press(self, keys: Sequence[str]) -> None:
        if len(keys) == 1 and keys[0] in KEYCODES:
            self._send("pressKeyCode", KEYCODES[keys[0]])
        else:
            self._plain.press(keys)

    def type(self, text: str) -> None:
        if text.isascii():
            self._plain.type(text)
        else:
            self._send("setClipboard", None, text)
            self._send("pasteClipboard")
            self._send("setClipboard", None, "")  # it may have been a password
            self._automator.pasted_at = time.monotonic()

    def confirm(self) -> None:
        """Each call has been answered."""

    def _send(self, method: str, *params: object) -> None:
        self._automator.call(method, *params, timeout=PATIENCE_SECONDS)
