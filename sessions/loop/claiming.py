"""Cleans a session's device for its app, and puts it back in order afterwards."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from devices.control.cleaning import cleaned
from devices.control.device import Device
from devices.demands import parse_demand
from devices.errors import BadInputError
from sessions import builds, farm
from sessions.farm import hosts
from sessions.farm.berths import Berth
from sessions.farm.runs import Run
from sessions.log.events import ORIGINALS, App, AppPulled, DeviceClaimed, DeviceCleaned
from sessions.loop.rig import Rig


@contextmanager
def cleaned_device(run: Run, berth: Berth) -> Iterator[Rig]:
    app, shape, listing = run.started.app, parse_demand(run.started.device).shape, berth.listing
    with (
        berth.ready() as (device, restored),
        tempfile.TemporaryDirectory(prefix="tapdeck-") as folder,
    ):
        run.check()
        profile = shape.applied_to(listing.profile or device.profile)
        run.writer.append(
            DeviceClaimed(listing.identity, device.model, profile, listing.name, hosts.NAME)
        )
        apks = builds.unpack(app, Path(folder))
        if not apks:
            app = _installed(run, device, Path(folder))
        journal = farm.catalogue().journals
        cleaning = cleaned(device, app.package, apks, app.external_paths, journal, shape)
        with cleaning as (conditions, done), device.channels.fast():
            run.writer.append(DeviceCleaned((*restored, *done)))
            yield Rig(device, conditions, app, profile)


def _installed(run: Run, device: Device, folder: Path) -> App:
    app = run.started.app
    if not device.apps.is_installed(app.package):
        raise BadInputError(
            f"{app.package} is not installed on {device.name}, and the session has no APK for it."
        )
    if run.started.kind in ORIGINALS and (apks := device.apps.pull(app.package, folder)):
        app = builds.store(apks, app.external_paths)
        run.writer.append(AppPulled(app))
    return app
