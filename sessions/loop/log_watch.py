"""Follows a device's log, and files its lines and the app's crashes under their steps."""

import time
from collections import deque
from collections.abc import Iterator
from functools import partial
from itertools import groupby

from devices.android.crashes import Crash, crashes_in_log
from devices.android.logcat import LogLine
from devices.control.logs import LogTail
from sessions.crashes.attribution import StepClock
from sessions.crashes.signature import signature
from sessions.log import blobs
from sessions.log.events import CrashDetected, Event, LogCaptured
from sessions.log.redaction import masked_text
from sessions.log.scribe import Scribe

RECENT_LINES = 5000  # a dump must fit, among the lines of every other process
DUMP_SECONDS = 5.0  # a native dump follows its “Fatal signal” line, but sometimes never comes
LINES_PER_BLOB = 2000


class LogWatch:
    def __init__(self, tail: LogTail, package: str, scribe: Scribe) -> None:
        self.clock = StepClock()
        self.crashes = 0
        self._tail = tail
        self._package = package
        self._scribe = scribe
        self._recent: deque[LogLine] = deque(maxlen=RECENT_LINES)
        self._unfiled: list[LogLine] = []
        self._seen: set[tuple[str, int | None]] = set()

    def begin(self, step: int) -> None:
        self.clock.begin(step, self._tail.mark())

    def look(self) -> None:
        """Report any new crash in what has arrived so far."""
        if not (self.clock.steps and self._read() and self._new_crashes()):
            return
        deadline = time.monotonic() + DUMP_SECONDS
        self._tail.mark()
        self._read()
        while not all(c.complete for c in self._new_crashes()) and time.monotonic() < deadline:
            self._tail.wait(0.25)
            self._read()
        for crash in self._new_crashes():
            self._seen.add(_identity(crash))
            self.crashes += 1
            self._scribe.compose(partial(self._detected, self.clock.culprit(crash), crash))
        self.file_lines()

    def await_crash(self, seconds: float, *, known: int) -> None:
        deadline = time.monotonic() + seconds
        while self.crashes == known and time.monotonic() < deadline:
            self._tail.wait(0.25)
            self.look()

    def catch_up(self) -> None:
        self._tail.mark()
        self.look()
        self.file_lines()

    def file_lines(self) -> None:
        lines, self._unfiled = self._unfiled, []
        for step, group in groupby(lines, lambda line: self.clock.step_at(line.at)):
            self._scribe.compose(partial(self._captured, step, [line.raw for line in group]))

    def _read(self) -> bool:
        lines = self._tail.take()
        self._recent.extend(lines)
        self._unfiled.extend(lines)
        if len(self._unfiled) >= LINES_PER_BLOB:
            self.file_lines()
        return bool(lines)

    def _new_crashes(self) -> list[Crash]:
        return [
            crash
            for crash in crashes_in_log(list(self._recent))
            if crash.belongs_to(self._package)
            and _identity(crash) not in self._seen
            # Cleaning kills the app's last run, whose troubles are not this session's.
            and (crash.at is None or crash.at >= self.clock.starts[0])
        ]

    def _captured(self, step: int, lines: list[str]) -> Iterator[Event]:
        yield LogCaptured(step, blobs.put(self._masked("\n".join(lines) + "\n").encode()))

    def _detected(self, step: int, crash: Crash) -> Iterator[Event]:
        yield CrashDetected(
            step,
            kind=crash.kind,
            process=crash.process or self._package,
            exception=crash.exception or "",
            message=self._masked(crash.message or ""),
            signature=signature(crash),
            dump=blobs.put(self._masked(crash.text).encode()),
        )

    def _masked(self, text: str) -> str:
        return masked_text(text, self._scribe.secrets)


def _identity(crash: Crash) -> tuple[str, int | None]:
    """A process dies once; and a hang that Android reports again is still one hang."""
    return crash.kind, crash.pid
