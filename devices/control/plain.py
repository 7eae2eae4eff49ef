"""The channels that need nothing installed: `screencap`, `input` and `uiautomator dump`."""

import io
import re
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from math import dist

from devices.adb.link import Link
from devices.android import levels, screencap
from devices.android.geometry import Geometry
from devices.android.hierarchy import Hierarchy, parse_hierarchy
from devices.control.interfaces import UNANSWERED, Image, Pointer
from devices.errors import BadInputError, DeviceError, NoHierarchyError, UnsupportedInputError

SCRATCH = "/data/local/tmp/tapdeck"
TOUCH_SLOP_DP = 8
LONG_PRESS_MS = 500
TEXT_CHUNK = 100  # characters per command, which old adbd limits in length
KEYS_CHUNK = 50
TYPED_AS_KEYS = {"\n": "ENTER", "\t": "TAB"}


class Screencap:
    def __init__(self, link: Link, api: int) -> None:
        self._link = link
        self._api = api
        self._scratch_file = threading.Lock()

    def capture(self) -> Image:
        # Raw spares the device its slow PNG encoder.
        image = screencap.parse_raw(self._output()) if self._api >= levels.EXEC_SERVICE else None
        return screencap.parse_png(self._output("-p")) if image is None else image

    def _output(self, *options: str) -> bytes:
        if self._link.has_shell_v2:
            return self._link.run("screencap", *options).stdout
        if self._api >= levels.EXEC_SERVICE:
            return self._link.read_all(" ".join(("exec:screencap", *options)))
        path, picture = f"{SCRATCH}-screen.png", io.BytesIO()
        with self._scratch_file:
            self._link.run_all([("rm", "-f", path), ("screencap", *options, path)])
            self._link.pull(path, picture)
        return picture.getvalue()


class UiautomatorDump:
    ATTEMPTS = 3

    def __init__(self, link: Link) -> None:
        self._link = link

    def dump(self) -> Hierarchy:
        path = f"{SCRATCH}-hierarchy.xml"
        # A failed dump exits with 0 and leaves the last file in place, so that must go first.
        remove = ("rm", "-f", path)
        for _ in range(self.ATTEMPTS):
            commands = [remove, ("uiautomator", "dump", path), ("cat", path), remove]
            output = self._link.run_all(list(commands)).text
            if "</hierarchy>" in output:
                xml = output[output.find("<hierarchy") : output.rfind("</hierarchy>")]
                try:
                    return parse_hierarchy(f"{xml}</hierarchy>")
                except BadInputError as error:
                    raise NoHierarchyError(str(error)) from error
            if "idle state" in output:
                raise NoHierarchyError("The screen never came to rest, so Android gave no widgets.")
        if "null root node" in output:
            raise NoHierarchyError(UNANSWERED)
        raise NoHierarchyError("uiautomator gave no widgets. Another tool may be using it.")


class InputCommand:
    """Sends straight strokes of one finger, and the characters of a US keyboard."""

    def __init__(self, link: Link, api: int) -> None:
        self._link = link
        self._api = api

    def touch(self, pointers: Sequence[Pointer], geometry: Geometry) -> None:
        if any(pointer.finger for pointer in pointers):
            raise UnsupportedInputError("The `input` command cannot use two fingers.")
        starts = [index for index, pointer in enumerate(pointers) if pointer.phase == "down"]
        strokes = [pointers[a:b] for a, b in zip(starts, [*starts[1:], None], strict=True)]
        commands = [self._command(stroke, geometry) for stroke in strokes]

        def send(stroke: Sequence[Pointer], words: tuple[object, ...]) -> None:
            time.sleep((stroke[0].ms - pointers[0].ms) / 1000)
            self._input(*words)

        # `input` can take a second to start, so a double tap's second may not wait for its first.
        with ThreadPoolExecutor(len(strokes)) as pool:
            list(pool.map(send, strokes, commands))

    def press(self, keys: Sequence[str]) -> None:
        for start in range(0, len(keys), KEYS_CHUNK):
            self._input("keyevent", *(f"KEYCODE_{key}" for key in keys[start : start + KEYS_CHUNK]))

    def type(self, text: str) -> None:
        if beyond := re.findall(r"[^ -~\n\t]", text):
            raise UnsupportedInputError(
                f"Android's `input` command types only ASCII, so not “{beyond[0]}”."
            )
        for piece in _pieces(text):
            if piece in TYPED_AS_KEYS:
                self.press([TYPED_AS_KEYS[piece]])
            else:
                self._input("text", piece.replace(" ", "%s"))

    def _command(self, stroke: Sequence[Pointer], geometry: Geometry) -> tuple[object, ...]:
        first, last = stroke[0], stroke[-1]
        slop = geometry.pixels(TOUCH_SLOP_DP)
        leaving = next((p for p in stroke if dist(first.point, p.point) > slop), None)
        held_ms = (leaving or last).ms - first.ms
        if leaving is None and held_ms < LONG_PRESS_MS:
            return "tap", *first.point
        if leaving is None:  # with time to spare, as the app's own timer starts a little late
            return "swipe", *first.point, *first.point, max(held_ms, LONG_PRESS_MS * 3 // 2)
        if held_ms < LONG_PRESS_MS:
            return "swipe", *first.point, *last.point, max(1, last.ms - first.ms)
        if self._api < levels.DRAG_AND_DROP:
            raise UnsupportedInputError(f"Hold and drag needs API {levels.DRAG_AND_DROP} or later.")
        return "draganddrop", *first.point, *last.point, max(1, last.ms - leaving.ms)

    def _input(self, *words: object) -> None:
        # It waits for the app, which may hang for a while. Its output may hold what was typed.
        result = self._link.run("input", *words, timeout=90)
        if "INJECT_EVENTS" in result.text:
            raise DeviceError(
                f"{self._link.name} refused the input. Unlock it; some makers also want "
                "“USB debugging (Security settings)” turned on."
            )
        if result.status or result.text.startswith(("Error", "Usage", "usage")):
            raise DeviceError(f"`input {words[0]}` failed on {self._link.name}.")


def _pieces(text: str) -> Iterator[str]:
    # `input text` reads %s as a space and has no escape, so its halves go separately.
    for piece in re.split(r"([\n\t])|(?<=%)(?=s)", text):
        for start in range(0, len(piece or ""), TEXT_CHUNK):
            yield piece[start : start + TEXT_CHUNK]
