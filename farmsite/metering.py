"""Daphne queues whatever a websocket sends, however far behind its consumer is."""

import asyncio
import time
from collections.abc import Callable
from typing import Any

from devices.files import MEGABYTE
from farmsite.pacing import PacedServer

WINDOW_SECONDS = 10
MAX_MESSAGES = 20_000  # twice what the fastest pointer would send unthrottled
MAX_BYTES = 16 * MEGABYTE
TOO_FAST = 4429  # a close code, after HTTP's 429

Message = dict[str, Any]


class MeteredServer(PacedServer):
    def create_application(self, protocol: Any, scope: Message) -> Any:
        inbox = super().create_application(protocol, scope)
        if inbox is None or scope["type"] != "websocket":
            return inbox
        return Meter(inbox, lambda: protocol.sendClose(TOO_FAST, "Too many messages."))


class Meter:
    """Stands before a socket's queue, and closes the socket once it has sent too much."""

    def __init__(self, inbox: asyncio.Queue[Message], close: Callable[[], None]) -> None:
        self._inbox = inbox
        self._close = close
        self._is_closed = False
        self._open_window()

    def put_nowait(self, message: Message) -> None:
        if message["type"] != "websocket.receive" or self._admits(message):
            self._inbox.put_nowait(message)
        elif not self._is_closed:
            self._is_closed = True
            self._close()

    def _admits(self, message: Message) -> bool:
        if time.monotonic() > self._window_ends:
            self._open_window()
        self._messages += 1
        self._bytes += len(message.get("bytes") or (message.get("text") or "").encode())
        return not self._is_closed and self._messages <= MAX_MESSAGES and self._bytes <= MAX_BYTES

    def _open_window(self) -> None:
        self._window_ends = time.monotonic() + WINDOW_SECONDS
        self._messages, self._bytes = self._inbox.qsize(), 0  # what still waits counts again
