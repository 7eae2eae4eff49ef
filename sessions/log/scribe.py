"""Does a session's compressing, comparing and appending, so that the device never waits."""

import queue
import threading
import time
from collections.abc import Callable, Iterable

from django.db import connection

from devices.control.interfaces import Snapshot
from sessions.log import screens
from sessions.log.events import Event, Observation
from sessions.log.store import Writer

Task = Callable[[], Iterable[Event]]

BACKLOG = 16  # tasks hold whole screenshots, so a slow disk must slow the session down
GATHER_SECONDS = 0.1  # while tasks are waiting, their events share a commit


class Scribe:
    """Runs tasks in order on its own thread, and appends each one's events together."""

    def __init__(self, writer: Writer) -> None:
        self.secrets: tuple[str, ...] = ()  # values to keep out of whatever is stored
        self.linger_seconds = 0.0  # for more events to share a commit, though none is waiting
        self.album = screens.Album()
        self._writer = writer
        self._tasks: queue.Queue[Task | None] = queue.Queue(BACKLOG)
        self._failure: Exception | None = None
        self._last_stored: tuple[Snapshot, Observation] | None = None
        self._thread = threading.Thread(target=self._work, name="scribe", daemon=True)
        self._thread.start()

    def write(self, *events: Event) -> None:
        self.compose(lambda: events)

    def compose(self, task: Task) -> None:
        self.check()
        self._tasks.put(task)

    def stored(self, snapshot: Snapshot) -> Observation:
        """For tasks. One step's “after” is the next one's “before”, and is compressed once."""
        if self._last_stored is None or self._last_stored[0] is not snapshot:
            self._last_stored = snapshot, self.album.store(snapshot, self.secrets)
        return self._last_stored[1]

    def check(self) -> None:
        if self._failure:
            raise self._failure

    def close(self) -> None:
        self._tasks.put(None)
        self._thread.join()
        self.check()

    def _work(self) -> None:
        while task := self._tasks.get():
            events: list[Event] = []
            began = time.monotonic()
            while task is not None:
                self._run(task, events)
                waited = time.monotonic() - began
                if waited > max(GATHER_SECONDS, self.linger_seconds):
                    break
                try:
                    task = self._tasks.get(timeout=max(0, self.linger_seconds - waited))
                except queue.Empty:
                    break
            self._append(events)
            if task is None:
                break
        connection.close()

    def _run(self, task: Task, events: list[Event]) -> None:
        # After a failure nothing more is written, so that the log has no holes.
        if not self._failure:
            try:
                events += tuple(task())
            except Exception as error:
                self._failure = error

    def _append(self, events: list[Event]) -> None:
        try:
            if events:
                self._writer.append(*events)
        except Exception as error:
            self._failure = self._failure or error
