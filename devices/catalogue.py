"""Finds a device by name, whichever provider has it."""

import os
from contextlib import AbstractContextManager
from pathlib import Path

from devices.control.device import Device
from devices.control.fast.server_file import ServerFile
from devices.declarations import read_declarations
from devices.errors import BadInputError
from devices.providers.attached import Attached
from devices.providers.provider import Listing, Provider
from devices.providers.simulated import Simulated


class Catalogue:
    def __init__(self, home: Path) -> None:
        self.file = home / "devices.toml"
        self.scrcpy = ServerFile.official(home)
        self._providers: list[Provider] = [
            Simulated(home, lambda: read_declarations(self.file).simulated)
        ]
        if os.environ.get("TAPDECK_ATTACHED") != "0":
            self._providers.append(Attached(self.scrcpy))

    def listings(self) -> list[Listing]:
        return [listing for provider in self._providers[::-1] for listing in provider.listings()]

    def check(self, name: str) -> None:
        self._provider_of(name)

    def is_attached(self, name: str) -> bool:
        return isinstance(self._provider_of(name), Attached)

    def open(self, name: str) -> AbstractContextManager[Device]:
        return self._provider_of(name).open(name)

    def close(self) -> None:
        for provider in self._providers:
            provider.close()

    def _provider_of(self, name: str) -> Provider:
        for provider in self._providers:
            if provider.check(name):
                return provider
        raise BadInputError(f"There is no device “{name}”. `tapdeck devices` lists them.")
