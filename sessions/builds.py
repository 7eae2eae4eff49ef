"""Builds of an app: their APKs as blobs, and their mappings."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from devices.android.apk import read_apks
from sessions.log import blobs, streams
from sessions.log.events import App, Digest
from sessions.log.review_events import BuildUploaded, MappingAttached
from sessions.log.store import append_shared, read


def store(apks: Sequence[Path], external_paths: Sequence[str]) -> App:
    info = read_apks(apks)
    return App(
        package=info.package,
        label=info.label or "",
        version=info.version_name or "",
        activity=info.launcher_activity,
        apks=tuple(blobs.put_file(path) for path in apks),
        external_paths=tuple(external_paths),
        version_code=info.version_code,
    )


def unpack(app: App, folder: Path) -> list[Path]:
    paths = [folder / f"{app.package}-{index}.apk" for index in range(len(app.apks))]
    for digest, path in zip(app.apks, paths, strict=True):
        with blobs.open_blob(digest) as blob, path.open("wb") as file:
            shutil.copyfileobj(blob, file)
    return paths


def upload(apks: Sequence[Path], actor: str) -> App:
    """Keeps a build for later replays, which name it by `App.build`."""
    app = store(apks, ())
    if uploaded(app.build) is None:
        append_shared(streams.of_build(app.build), actor, BuildUploaded(app))
    return app


def uploaded(build: str) -> App | None:
    events = (row.event for row in read(streams.of_build(build)))
    return next((event.app for event in events if isinstance(event, BuildUploaded)), None)


def mapping_of(build: str) -> Digest | None:
    events = (row.event for row in read(streams.of_build(build)).reverse())
    return next((event.mapping for event in events if isinstance(event, MappingAttached)), None)
