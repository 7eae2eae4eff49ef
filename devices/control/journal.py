"""The commands that undo what we have changed on a device."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path

from devices.control.device import Device
from devices.errors import DeviceError

Command = tuple[object, ...]


class Journal:
    """It is on disk, so that if we are killed, the next session puts the device back instead."""

    def __init__(self, device: Device, folder: Path) -> None:
        self._device = device
        self._path = folder / f"{hashlib.sha256(device.identity.encode()).hexdigest()[:32]}.json"
        self._undoing: dict[str, list[Command]] = {}
        if self._path.exists():
            self._undoing = json.loads(self._path.read_text())

    def __contains__(self, what: str) -> bool:
        return what in self._undoing

    def remember(self, what: str, *undoing: Command) -> None:
        """Call it before the change. The first word on each thing stands."""
        if what not in self._undoing:
            self._undoing[what] = list(undoing)
            self._path.parent.mkdir(exist_ok=True)
            draft = self._path.with_suffix(".draft")
            draft.write_text(json.dumps(self._undoing))
            draft.replace(self._path)

    def undo(self) -> None:
        with suppress(DeviceError):  # the journal stays for when the device is back
            for commands in reversed(self._undoing.values()):
                self._device.link.run_all(commands)
            self._undoing.clear()
            self._path.unlink(missing_ok=True)
