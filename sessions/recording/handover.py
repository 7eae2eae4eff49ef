"""What a person has done, on its way from the relay's thread to the loop's."""

import threading
from collections import deque
from dataclasses import dataclass

from devices.control.interfaces import Image
from sessions.loop.moves import Move
from sessions.recording.messages import Finished, Request, Size


@dataclass(frozen=True)
class Draft:
    """An action with no target yet."""

    move: Move
    size: Size | None = None  # of the screen that it was meant for
    glimpse: Image | None = None  # of the video when it began


Item = Draft | Request | Finished


class Handover:
    def __init__(self) -> None:
        self._items: deque[Item] = deque()
        self._in_hand: Item | None = None
        self._gesture_began: float | None = None
        self._closed = False
        self._news = threading.Condition()

    def begin_gesture(self, at: float) -> None:
        """The device is feeling it, though what it amounts to is not yet known."""
        self._gesture_began = at

    def put(self, *items: Item) -> None:
        with self._news:
            self._items.extend(items)
            self._gesture_began = None
            self._news.notify_all()

    def take(self, timeout: float) -> Item | None:
        """Also says that the last one has been dealt with."""
        with self._news:
            self._in_hand = None
            self._news.notify_all()
            if self._news.wait_for(lambda: self._items, timeout):
                self._in_hand = self._items.popleft()
            return self._in_hand

    def catch_up(self, *, fully: bool) -> None:
        """Wait until the loop has sent what it has to, or has also looked at the outcome."""

        def ready() -> bool:
            waiting = [*filter(None, [self._in_hand]), *self._items]
            return self._closed or all(_sent_at(item) and not fully for item in waiting)

        with self._news:
            self._news.wait_for(ready)

    def is_idle(self) -> bool:
        return not self._items and self._gesture_began is None

    def has_input_before(self, moment: float) -> bool:
        with self._news:
            times = [*map(_sent_at, self._items), self._gesture_began]
        return any(at is not None and at < moment for at in times)

    def close(self) -> None:
        with self._news:
            self._closed = True
            self._news.notify_all()


def _sent_at(item: Item) -> float | None:
    return item.move.sent_at if isinstance(item, Draft) else None
