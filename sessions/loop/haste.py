"""Looks at the screen as an explorer needs to: quickly, with a picture only of what is new."""

from devices.control.device import Device
from devices.control.glancing import Glancer
from devices.control.interfaces import Snapshot
from sessions.log.screens import album_key


class Haste:
    def __init__(self, device: Device) -> None:
        self._glancer = Glancer(device)
        self._stored: set[object] = set()
        device.channels.stop_filming()

    def look(self, last: Snapshot) -> Snapshot:
        snapshot = self._glancer.glance(last)
        return snapshot if album_key(snapshot) in self._stored else self.pictured(snapshot)

    def pictured(self, snapshot: Snapshot) -> Snapshot:
        return snapshot if snapshot.is_pictured else self._glancer.photograph(snapshot)

    def note_stored(self, snapshot: Snapshot) -> None:
        self._stored.add(album_key(snapshot))
