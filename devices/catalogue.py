"""The devices of this machine, whichever provider has them."""

from contextlib import AbstractContextManager
from pathlib import Path

from devices.adb.pool import ServerPool
from devices.control.device import Device
from devices.control.fast.server_file import ServerFile
from devices.control.journal import FOLDER
from devices.declarations import Declarations, read_declarations
from devices.errors import BadInputError, DeviceError
from devices.providers.attached import Attached
from devices.providers.emulator.provider import Emulator
from devices.providers.provider import Listing, Provider
from devices.providers.simulated import Simulated
from devices.providers.virtualbox.provider import VirtualBox


class Catalogue:
    def __init__(self, home: Path) -> None:
        self.file = home / "devices.toml"
        self.journals = home / FOLDER
        self.scrcpy = ServerFile.official(home)
        self.pool = ServerPool(home / "adb", lambda: self.declarations().devices_per_adb_server)
        # By the name in their listings. The user's adb server is asked last, as it may be slow.
        self.providers: dict[str, Provider] = {
            "simulated": Simulated(
                home, self.pool, lambda: dict(self.declarations().simulated_specs())
            ),
            "virtualbox": VirtualBox(
                home, self.pool, self.scrcpy, lambda: self.declarations().virtualbox
            ),
            "emulator": Emulator(
                home, self.pool, self.scrcpy, lambda: self.declarations().emulator
            ),
            "attached": Attached(
                home, self.pool, self.scrcpy, lambda: self.declarations().attached
            ),
        }

    def declarations(self) -> Declarations:
        return read_declarations(self.file)

    def listings(self) -> list[Listing]:
        providers = reversed(self.providers.values())
        return [listing for provider in providers for listing in provider.listings()]

    def find(self, name: str) -> Listing:
        """Raises unless it can be used."""
        for provider in self.providers.values():
            if listing := provider.listing(name):
                if listing.problem:
                    raise DeviceError(listing.problem)
                return listing
        raise BadInputError(f"There is no device “{name}”. `tapdeck devices` lists them.")

    def open(self, name: str) -> AbstractContextManager[Device]:
        return self.providers[self.find(name).provider].open(name)

    def close(self) -> None:
        for provider in self.providers.values():
            provider.close()
        self.pool.close()
