"""Turns touches on the on-screen keyboard into the text that they typed, which replays anywhere."""

import time
from dataclasses import dataclass, field, replace

from devices.android.hierarchy import Node
from devices.control.interfaces import Pointer, Snapshot
from sessions.log.actions import Target, TypeText
from sessions.loop.moves import Move, pointers_in
from sessions.loop.pointing import focused_field

PAUSE_SECONDS = 1.5


@dataclass
class KeyTouches:
    """A run of them in one field. Keys are in no dump, so the field's text tells what they were."""

    field_before: Node
    touches: list[Move] = field(default_factory=list)
    explained: int = 0  # how many of them the text accounts for
    text: str = ""
    seen: Snapshot | None = None  # the screen after those
    last_at: float = 0.0

    @property
    def is_over(self) -> bool:
        return time.monotonic() - self.last_at > PAUSE_SECONDS

    def add(self, touch: Move, after: Snapshot | None) -> bool:
        """`after` is None if the next touch came too soon. Returns whether the run may go on."""
        self.touches.append(touch)
        self.last_at = time.monotonic()
        if after is None:
            return True
        now = focused_field(after)
        if not (now and after.window.keyboard and _is_same(now, self.field_before)):
            return False
        gained = self._gained(now.text)
        if gained and gained != self.text and ".." not in gained:  # dots may stand for an emoji
            self.explained, self.text, self.seen = len(self.touches), gained, after
        return True

    def typing(self) -> Move | None:
        if not self.explained:
            return None
        began = self.touches[0].sent_at or 0
        pointers = tuple(
            Pointer(p.phase, p.x, p.y, p.ms + round(((move.sent_at or 0) - began) * 1000), p.finger)
            for move in self.touches[: self.explained]
            for p in pointers_in(move.inputs)
        )
        action = TypeText(self.text, target=Target.of(self.field_before))
        return replace(self.touches[0], action=action, inputs=pointers)

    def _gained(self, text: str) -> str:
        before = self.field_before
        if text == before.hint or before.text.startswith(text):
            return ""
        # An empty field gives its hint as its text, and before API 26 does not say that it is one.
        was_empty = before.text == before.hint if before.hint else before.text[:2] != text[:2]
        if was_empty:
            return text
        return text.removeprefix(before.text) if text.startswith(before.text) else ""


def _is_same(one: Node, other: Node) -> bool:
    return (one.resource_id, one.bounds.left) == (other.resource_id, other.bounds.left) and (
        bool(one.resource_id) or one.bounds.top == other.bounds.top
    )
