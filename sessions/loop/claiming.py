"""Gets a session its device: leased, cleaned, and put back in order afterwards."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings

from devices import leases
from devices.control.cleaning import cleaned
from devices.control.device import Device
from devices.errors import BadInputError
from sessions import builds, farm
from sessions.jobs import Run
from sessions.log.events import App, AppPulled, DeviceClaimed, DeviceCleaned
from sessions.loop.rig import Rig

RETRY_SECONDS = 0.25


@contextmanager
def cleaned_device(run: Run) -> Iterator[Rig]:
    app = run.started.app
    with (
        farm.catalogue().open(run.started.device) as device,
        _lease(run, device),
        tempfile.TemporaryDirectory(prefix="tapdeck-") as folder,
    ):
        run.writer.append(DeviceClaimed(device.identity, device.model, profile := device.profile))
        apks = builds.unpack(app, Path(folder))
        if not apks:
            app = _installed(run, device, Path(folder))
        journal = settings.TAPDECK_HOME / "device-settings"
        with (
            cleaned(device, app.package, apks, app.external_paths, journal) as (conditions, done),
            device.channels.fast(),
        ):
            run.writer.append(DeviceCleaned(tuple(done)))
            yield Rig(device, conditions, app, profile)


@contextmanager
def _lease(run: Run, device: Device) -> Iterator[None]:
    """Waits its turn for as long as it takes, or until the session is cancelled."""
    holder = f"{run.writer.actor}, for the {run.started.kind} “{run.started.name}”"
    while run.writer.grant is None:
        try:
            grant = run.writer.grant = leases.acquire(
                farm.catalogue().find(device.name).identity, holder
            )
        except leases.DeviceBusyError:
            run.pause(RETRY_SECONDS)
    try:
        yield
    finally:
        grant.release()


def _installed(run: Run, device: Device, folder: Path) -> App:
    app = run.started.app
    if not device.apps.is_installed(app.package):
        raise BadInputError(
            f"{app.package} is not installed on {device.name}, and the session has no APK for it."
        )
    if run.started.kind == "recording" and (apks := device.apps.pull(app.package, folder)):
        app = builds.store(apks, app.external_paths)
        run.writer.append(AppPulled(app))
    return app
