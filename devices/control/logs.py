"""Follows logcat, and tells the device's own time by writing marks into it."""

import socket
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from uuid import uuid4

from devices.adb.link import Link
from devices.android import levels
from devices.android.logcat import YEAR, LogLine, parse_line
from devices.errors import DeviceError

MARK_TAG = "tapdeck"
MARK_SECONDS = 5.0
BACKLOG = 200_000  # lines; past that the oldest go, rather than all of our memory


class LogTail:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._news = threading.Condition()
        self._lines: deque[LogLine] = deque(maxlen=BACKLOG)
        self._mark: LogLine | None = None
        self._marks_arrive = True
        self._latest = 0.0, time.monotonic()  # the last line's time: the device's, and ours
        self._ended = False

    def mark(self) -> float:
        """The time on the device's clock. Every line logged before it has arrived."""
        token = uuid4().hex
        self._link.run("log", "-p", "w", "-t", MARK_TAG, token)

        def arrived() -> bool:
            return self._mark is not None and self._mark.message.strip() == token

        with self._news:
            patience = MARK_SECONDS if self._marks_arrive else 0
            self._news.wait_for(lambda: arrived() or self._ended, patience)
            if self._ended:
                raise DeviceError(
                    f"The log of {self._link.name} broke off, so crashes would be missed."
                )
            # Some makers filter the log. Then the time is reckoned from the last line seen.
            self._marks_arrive = self._mark is not None
            if arrived() and self._mark and self._mark.at is not None:
                return self._mark.at
            return self._latest[0] + time.monotonic() - self._latest[1]

    def take(self) -> list[LogLine]:
        with self._news:
            lines = list(self._lines)
            self._lines.clear()
        return lines

    def wait(self, seconds: float) -> None:
        with self._news:
            self._news.wait_for(lambda: self._lines, seconds)

    def read(self, source: socket.socket) -> None:
        with suppress(OSError), source.makefile("rb") as stream:
            for raw in stream:
                line = parse_line(raw.decode(errors="replace").rstrip("\r\n"))
                if line and line.at is not None:
                    self._add(line, line.at)
        with self._news:
            self._ended = True
            self._news.notify_all()

    def _add(self, line: LogLine, at: float) -> None:
        with self._news:
            if self._mark and at < self._latest[0] - YEAR / 2:  # New Year has passed
                line = replace(line, at=(at := at + YEAR))
            self._latest = at, time.monotonic()
            if line.tag == MARK_TAG:
                self._mark = line
            else:
                self._lines.append(line)
            self._news.notify_all()


@contextmanager
def following_log(link: Link, api: int) -> Iterator[LogTail]:
    command = "logcat -v threadtime -b main -b system"
    if api >= levels.LOGCAT_TAIL:
        command += " -b crash -T 1"
    # Not within the link's own `with`, which would blame the device for the caller's errors.
    with link.open(f"shell:{command}") as connection:
        source = connection.conn.dup()
    with source:
        source.settimeout(None)
        tail = LogTail(link)
        reader = threading.Thread(target=tail.read, args=[source], name="logcat", daemon=True)
        reader.start()
        try:
            tail.wait(1)  # a mark written before logcat is up could be skipped by -T
            tail.mark()
            tail.take()  # what came before is history
            yield tail
        finally:
            with suppress(OSError):
                source.shutdown(socket.SHUT_RDWR)
            reader.join()
