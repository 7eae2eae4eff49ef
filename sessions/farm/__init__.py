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
    cleaned = Session.objects.filter(app_data__package=package, step_count__gt=0)
    at_risk = []
    for name in (name for name in device_names if not catalogue().find(name).shared):
        with catalogue().open(name) as device:
            if not cleaned.filter(identity=device.identity).exists():
                at_risk.append(name)
    return at_risk


def wipe_warnings(package: str, device_names: Sequence[str]) -> list[str]:
    at_risk = never_wiped(package, device_names)
    return [f"Replaying wipes the data of {package} on {name}." for name in at_risk]


@cache
def _catalogue() -> Catalogue:
    devices = Catalogue(settings.TAPDECK_HOME)
    atexit.register(devices.close)
    return devices
