"""What a page may ask of the host that has a device."""

from contextlib import suppress

from devices.errors import DeviceError
from sessions import farm
from sessions.farm import dispatcher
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
    with farm.catalogue().open(name) as device:
        return device.apps.names()


@on_host
def thumbnail(name: str) -> bytes:
    """Empty if there is nothing to show."""
    with suppress(DeviceError):
        if farm.catalogue().find(name).running:
            with farm.catalogue().open(name) as device:
                return jpeg(device.capture(), THUMBNAIL_SIDE)
    return b""


@on_host
def set_up() -> None:
    if (scrcpy := farm.catalogue().scrcpy).problem:
        scrcpy.download()
