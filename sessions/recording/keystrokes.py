"""Keys and pasted text, as they add up to typing."""

from dataclasses import dataclass, field

from sessions.log.actions import Input, Key, Paste, PressKey, TypeText
from sessions.loop.moves import Move
from sessions.recording.messages import MAX_TEXT, Keyed, Pasted, RawInput, Size

TYPING_PAUSE_MS = 600
KEY_PAUSE_MS = 200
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
        return TYPING_PAUSE_MS if self.key is None or self.held else KEY_PAUSE_MS

    def takes(self, raw: RawInput) -> bool:
        if isinstance(raw, Keyed) and raw.phase == "up":
            return raw.key in self.held
        if not isinstance(raw, Keyed | Pasted) or raw.t - self.last > TYPING_PAUSE_MS:
            return False
        key = special_key(raw)
        if isinstance(raw, Keyed) and key is None and len(raw.key) > 1:
            return False  # Shift and its kind
        corrects = key == "DEL" and bool(self.text)
        return (key == self.key or corrects) and max(len(self.inputs), len(self.text)) < MAX_TEXT

    def add(self, raw: RawInput) -> list[Input]:
        self._add(raw)
        return self.inputs[-1:]

    def close(self) -> list[Input]:
        return []

    def _add(self, raw: RawInput) -> None:
        assert isinstance(raw, Keyed | Pasted)
        self.last, ms, key = raw.t, max(0, raw.t - self.began), special_key(raw)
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

    def moves(self) -> list[tuple[int, Move]]:
        if self.key:
            return [(0, Move(PressKey(self.key, self.presses), tuple(self.inputs)))]
        return [(0, Move(TypeText(self.text), tuple(self.inputs)))] if self.text else []


def special_key(raw: Keyed | Pasted) -> str | None:
    return BROWSER_KEYS.get(raw.key) if isinstance(raw, Keyed) else None
