"""Whatever the user's own adb server lists: USB phones, running emulators, `adb connect`."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from devices.adb.servers import UsersServer
from devices.control.device import Device
from devices.control.fast.server_file import ServerFile
from devices.errors import DeviceError
from devices.providers.provider import Listing

ADVICE = {
    "unauthorized": "has not allowed this computer. Accept the USB debugging prompt on it.",
    "offline": "is offline. Reconnect it, or run `adb reconnect offline`.",
    "no permissions": "is closed to this user. Add a udev rule for it.",
}


class Attached:
    def __init__(self, scrcpy: ServerFile) -> None:
        self._scrcpy = scrcpy
        self._server = UsersServer()

    def listings(self) -> list[Listing]:
        try:
            states = self._states()
        except DeviceError as error:
            return [Listing("adb", "attached", problem=str(error))]
        with ThreadPoolExecutor() as pool:
            return list(pool.map(self._listing, states, states.values()))

    def listing(self, name: str) -> Listing | None:
        state = self._states().get(name)
        return self._listing(name, state) if state else None

    def start(self, name: str) -> None:
        pass

    def clean(self, name: str) -> list[str]:
        return []

    def stop(self, name: str) -> None:
        pass

    def health(self, name: str) -> str:
        return self._listing(name, self._states().get(name, "gone")).problem

    @contextmanager
    def open(self, name: str) -> Iterator[Device]:
        yield Device(self._server.link(name, name), self._scrcpy)

    def close(self) -> None:
        pass

    def _states(self) -> dict[str, str]:
        self._server.ensure_running()
        return self._server.states()

    def _listing(self, serial: str, state: str) -> Listing:
        if state != "device":
            return Listing(serial, "attached", problem=_problem(serial, state))
        try:
            with self.open(serial) as device:
                return Listing(
                    serial, "attached", device.model, device.profile, "", device.identity
                )
        except DeviceError as error:
            return Listing(serial, "attached", problem=str(error))


def _problem(serial: str, state: str) -> str:
    advice = (words for prefix, words in ADVICE.items() if state.startswith(prefix))
    return f"{serial} {next(advice, f'is not ready: adb says “{state}”.')}"
