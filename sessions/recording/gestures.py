"""Groups a person's pointer, wheel and key events into the actions that they amount to."""

import math
from dataclasses import dataclass, field

from devices.android.geometry import Geometry, Point, Rect
from devices.control.interfaces import Pointer
from sessions.log.actions import Gesture, Input, Key, Paste, PressKey, Touch, TypeText
from sessions.loop import moves
from sessions.loop.moves import Move
from sessions.recording.messages import MAX_TEXT, Keyed, Pasted, Pointed, Size, Wheeled

# Android's own thresholds, from ViewConfiguration.
TOUCH_SLOP_DP = 8
DOUBLE_TAP_MS = 300
LONG_PRESS_MS = 500
# Android allows 100 dp, but a mouse that has moved that far has gone to another widget.
DOUBLE_TAP_SLOP_DP = 16

WHEEL_PAUSE_MS = 200
TYPING_PAUSE_MS = 600
MAX_STROKE_POINTS = 5000

BROWSER_KEYS = {
    "Enter": "ENTER",
    "Tab": "TAB",
    "Backspace": "DEL",
    "Delete": "FORWARD_DEL",
    "ArrowUp": "DPAD_UP",
    "ArrowDown": "DPAD_DOWN",
    "ArrowLeft": "DPAD_LEFT",
    "ArrowRight": "DPAD_RIGHT",
    "Home": "MOVE_HOME",
    "End": "MOVE_END",
    "PageUp": "PAGE_UP",
    "PageDown": "PAGE_DOWN",
}

RawInput = Pointed | Wheeled | Keyed | Pasted


@dataclass
class Touching:
    """One stroke, or the two of a double tap."""

    began: int
    size: Size
    geometry: Geometry
    strokes: list[list[Pointer]] = field(default_factory=list)

    @property
    def pause_ms(self) -> int | None:
        if self.strokes[-1][-1].phase != "up":
            return None
        return DOUBLE_TAP_MS if len(self.strokes) == 1 and self._kind(0) == "tap" else 0

    def takes(self, raw: RawInput) -> bool:
        last = self.strokes[-1][-1]
        if last.phase != "up":
            return isinstance(raw, Pointed) and raw.phase != "down"
        return (
            isinstance(raw, Pointed)
            and raw.phase == "down"
            and raw.t - self.began - last.ms <= (self.pause_ms or -1)
            and math.dist(last.point, (raw.x, raw.y)) <= self.geometry.pixels(DOUBLE_TAP_SLOP_DP)
        )

    def add(self, raw: RawInput) -> None:
        assert isinstance(raw, Pointed)
        if raw.phase == "down":
            self.strokes.append([])
        stroke = self.strokes[-1]
        if raw.phase == "cancel":
            self.strokes.pop()
        elif raw.phase == "up" or len(stroke) < MAX_STROKE_POINTS:
            point = Rect(0, 0, *self.size).clamp(Point(raw.x, raw.y))
            ms = max(raw.t - self.began, stroke[-1].ms if stroke else 0)
            stroke.append(Pointer(raw.phase, *point, ms))

    def moves(self) -> list[Move]:
        # A stroke that never ended was never sent to the device, so it did not happen.
        whole = [index for index, stroke in enumerate(self.strokes) if stroke[-1].phase == "up"]
        if [self._kind(index) for index in whole] == ["tap", "tap"]:
            return [_touch("double_tap", self.strokes[0] + self.strokes[1])]
        return [_touch(self._kind(index), self.strokes[index]) for index in whole]

    def _kind(self, index: int) -> Gesture:
        first, *rest = self.strokes[index]
        slop = self.geometry.pixels(TOUCH_SLOP_DP)
        leaving = next((p for p in rest if math.dist(first.point, p.point) > slop), None)
        rested = (leaving or rest[-1]).ms - first.ms >= LONG_PRESS_MS
        if leaving:
            return "drag" if rested else "swipe"
        return "long_press" if rested else "tap"


def _touch(gesture: Gesture, pointers: list[Pointer]) -> Move:
    start = pointers[0].ms
    inputs = tuple(Pointer(p.phase, p.x, p.y, p.ms - start) for p in pointers)
    return Move(Touch(gesture, pointers[0].point, pointers[-1].point), inputs)


@dataclass
class Wheeling:
    """A burst of wheel notches, which becomes one stroke of a finger."""

    at: Point
    size: Size
    geometry: Geometry
    last: int
    dx: int = 0
    dy: int = 0
    pause_ms: int | None = WHEEL_PAUSE_MS

    def takes(self, raw: RawInput) -> bool:
        return isinstance(raw, Wheeled) and raw.t - self.last <= WHEEL_PAUSE_MS

    def add(self, raw: RawInput) -> None:
        assert isinstance(raw, Wheeled)
        self.dx, self.dy, self.last = self.dx + raw.dx, self.dy + raw.dy, raw.t

    def moves(self) -> list[Move]:
        screen = Rect(0, 0, *self.size)
        dx, dy = (self.dx, 0) if abs(self.dx) > abs(self.dy) else (0, self.dy)
        start = screen.clamp(self.at)
        end = screen.clamp(Point(start.x - dx, start.y - dy))
        if math.dist(start, end) <= 2 * self.geometry.pixels(TOUCH_SLOP_DP):
            return []  # the app would take so short a stroke for a press
        return [moves.scroll(start, end)]


@dataclass
class Typing:
    """A run of characters, or of presses of one other key."""

    began: int
    key: str | None  # None for characters
    last: int = 0
    text: str = ""
    presses: int = 0
    held: set[str] = field(default_factory=set)
    inputs: list[Input] = field(default_factory=list)
    size: Size | None = None

    @property
    def pause_ms(self) -> int | None:
        return TYPING_PAUSE_MS if self.key is None or self.held else WHEEL_PAUSE_MS

    def takes(self, raw: RawInput) -> bool:
        if isinstance(raw, Keyed) and raw.phase == "up":
            return raw.key in self.held
        if not isinstance(raw, Keyed | Pasted) or raw.t - self.last > TYPING_PAUSE_MS:
            return False
        key = _special_key(raw)
        if isinstance(raw, Keyed) and key is None and len(raw.key) > 1:
            return False  # Shift and its kind
        corrects = key == "DEL" and bool(self.text)
        return (key == self.key or corrects) and max(len(self.inputs), len(self.text)) < MAX_TEXT

    def add(self, raw: RawInput) -> None:
        assert isinstance(raw, Keyed | Pasted)
        self.last, ms, key = raw.t, max(0, raw.t - self.began), _special_key(raw)
        if isinstance(raw, Pasted):
            text = raw.text.replace("\r\n", "\n")
            self.inputs.append(Paste(text, ms))
            self.text += text
            return
        self.inputs.append(Key(raw.phase, key or raw.key, ms))
        if raw.phase == "up":
            self.held.discard(raw.key)
            return
        self.held.add(raw.key)
        if self.key:
            self.presses += 1
        else:
            self.text = self.text[:-1] if key == "DEL" else self.text + raw.key

    def moves(self) -> list[Move]:
        if self.key:
            return [Move(PressKey(self.key, self.presses), tuple(self.inputs))]
        return [Move(TypeText(self.text), tuple(self.inputs))] if self.text else []


def _special_key(raw: Keyed | Pasted) -> str | None:
    return BROWSER_KEYS.get(raw.key) if isinstance(raw, Keyed) else None


Draft = tuple[Move, Size | None]  # an action with no target yet, and the screen it was meant for


class GestureReader:
    """Feed it events in order. When none comes for `pause`, flush it."""

    def __init__(self) -> None:
        self._pending: Touching | Wheeling | Typing | None = None

    @property
    def pause(self) -> float | None:
        """In seconds. None when only another event can complete an action."""
        pause_ms = self._pending.pause_ms if self._pending else None
        return None if pause_ms is None else pause_ms / 1000

    def feed(self, raw: RawInput, geometry: Geometry) -> list[Draft]:
        done: list[Draft] = []
        if not (self._pending and self._pending.takes(raw)):
            if (following := _beginning(raw, geometry)) is None:
                return []
            done, self._pending = self.flush(), following
        self._pending.add(raw)
        if isinstance(self._pending, Touching) and not self._pending.strokes:
            self._pending = None
        return done + self.flush() if self.pause == 0 else done

    def flush(self) -> list[Draft]:
        pending, self._pending = self._pending, None
        return [(move, pending.size) for move in pending.moves()] if pending else []


def _beginning(raw: RawInput, geometry: Geometry) -> Touching | Wheeling | Typing | None:
    match raw:
        case Pointed(phase="down"):
            return Touching(raw.t, raw.size, geometry)
        case Wheeled():
            return Wheeling(Point(raw.x, raw.y), raw.size, geometry, raw.t)
        case Keyed(phase="down") if len(raw.key) == 1 or raw.key in BROWSER_KEYS:
            return Typing(raw.t, _special_key(raw))
        case Pasted():
            return Typing(raw.t, None)
    return None
