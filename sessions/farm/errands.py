"""What a page may ask of the host that has a device."""

from contextlib import suppress

from devices import leases
from devices.errors import DeviceError
from devices.providers.provider import Listing
from sessions import farm
from sessions.farm import dispatcher, heartbeat
from sessions.farm.calls import on_host
from sessions.log.screens import jpeg

THUMBNAIL_SIDE = 200


@on_host
def wake() -> None:
    dispatcher.wake()


@on_host
def installed_apps(name: str) -> list[str]:
    if (listing := farm.catalogue().find(name)).is_vm and not listing.running:
        raise DeviceError(f"{name} starts when it is needed, so upload an APK or type a package.")
    if listing.is_vm and _is_anothers(listing):
        raise DeviceError(f"{name} is in use, so upload an APK or type a package.")
    with farm.catalogue().open(name) as device:
        return device.apps.names()


@on_host
def thumbnail(name: str) -> bytes:
    """Empty if there is nothing to show."""
    with suppress(DeviceError):
        if (listing := farm.catalogue().find(name)).running and not _is_anothers(listing):
            with farm.catalogue().open(name) as device:
                return jpeg(device.capture(), THUMBNAIL_SIDE)
    return b""


@on_host
def set_up() -> None:
    if (scrcpy := farm.catalogue().scrcpy).problem:
        scrcpy.download()


def _is_anothers(device: Listing) -> bool:
    """An emulator talks to one adb server at a time, and each process has its own."""
    ours = {grant.identity for grant in list(heartbeat.grants)}
    return device.identity in leases.holders().keys() - ours
