"""What is known of an attached device, found out in the background so that none holds up a list."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from devices.control.interfaces import Profile
from devices.errors import DeviceError

PATIENCE_SECONDS = 5.0  # counted from when the question was put, so it is spent only once
FRESH_SECONDS = 60.0  # its owner may change the theme or the font size
RETRY_SECONDS = 2.0


@dataclass(frozen=True)
class Facts:
    model: str
    profile: Profile  # as it is when clean
    identity: str
    fingerprint: str


class Sighting:
    """Of one device, by one way of reaching it."""

    def __init__(self, name: str, probe: Callable[[], Facts]) -> None:
        self.facts: Facts | None = None  # the last known, even while it has a problem
        self.fingerprints: set[str] = set()  # all that it has had
        self.problem = f"{name} has not answered yet."
        self._probe = probe
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None
        self._connection = ""
        self._due_at = self._awaited_until = 0.0

    def refresh(self, connection: str, *, urgently: bool = False) -> None:
        """`connection` changes when the device is plugged in anew, and so may be another."""
        with self._lock:
            if self._thread and self._thread.is_alive():
                return
            now, replugged = time.monotonic(), connection != self._connection
            if urgently or replugged or now >= self._due_at:
                if urgently or self._thread is None or (replugged and connection):
                    self._awaited_until = now + PATIENCE_SECONDS
                self._connection = connection
                self._thread = threading.Thread(target=self._ask, name="sighting", daemon=True)
                self._thread.start()

    def wait(self, *, fully: bool = False) -> None:
        with self._lock:
            thread, patience = self._thread, max(0, self._awaited_until - time.monotonic())
        if thread:
            thread.join(None if fully else patience)

    def _ask(self) -> None:
        try:
            self.facts = self._probe()
            self.fingerprints.add(self.facts.fingerprint)
            self.problem, self._due_at = "", time.monotonic() + FRESH_SECONDS
        except DeviceError as error:
            self.problem, self._due_at = str(error), time.monotonic() + RETRY_SECONDS
