"""Finds running emulators by their command lines, whichever process started them."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

import psutil

from devices.providers.virtual.host import comes_true

GRACE_SECONDS = 10.0
KILL_SECONDS = 30.0


@dataclass(frozen=True)
class Running:
    process: psutil.Process  # it refuses to signal a later process that has the same id
    console_port: int
    adb_port: int

    def end(self) -> bool:
        """Gently at first, so that it removes its temporary files and closes its disks."""
        for send, seconds in (
            (self.process.terminate, GRACE_SECONDS),
            (self.process.kill, KILL_SECONDS),
        ):
            with suppress(psutil.NoSuchProcess):
                send()
            if comes_true(self._has_ended, seconds):
                return True
        return False

    def _has_ended(self) -> bool:
        with suppress(psutil.NoSuchProcess):
            return not self.process.is_running() or self.process.status() == psutil.STATUS_ZOMBIE
        return True


def running_emulators() -> defaultdict[str, list[Running]]:
    """By the name of the AVD. The launcher hands its arguments on to QEMU."""
    found = defaultdict(list)
    for pid in psutil.pids():
        with suppress(psutil.Error, KeyError, ValueError):
            process = psutil.Process(pid)
            options = dict(pairwise(process.cmdline()))
            console_port, adb_port = map(int, options["-ports"].split(","))
            found[options["-avd"]].append(Running(process, console_port, adb_port))
    return found
