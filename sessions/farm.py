"""The devices that this process can use."""

import atexit
import threading
from collections.abc import Sequence
from functools import cache

from django.conf import settings

from devices.catalogue import Catalogue
from sessions.models import Session

_first_use = threading.Lock()


def catalogue() -> Catalogue:
    with _first_use:
        return _catalogue()


def installed_apps(device_name: str) -> list[str]:
    with catalogue().open(device_name) as device:
        return device.apps.names()


def never_wiped(package: str, device_names: Sequence[str]) -> list[str]:
    """The attached devices among these on which the app may still hold someone's own data."""
    for name in device_names:
        catalogue().check(name)
    cleaned = Session.objects.filter(app_data__package=package, step_count__gt=0)
    return [
        device.name
        for device in catalogue().listings()
        if device.provider == "attached"
        and device.name in device_names
        and not cleaned.filter(identity=device.identity or "").exists()
    ]


@cache
def _catalogue() -> Catalogue:
    devices = Catalogue(settings.TAPDECK_HOME)
    atexit.register(devices.close)
    return devices
