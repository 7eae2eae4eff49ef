"""Moves an app's APKs between files and blobs."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from devices.android.apk import read_apks
from sessions.log import blobs
from sessions.log.events import App


def store(apks: Sequence[Path], external_paths: Sequence[str]) -> App:
    info = read_apks(apks)
    return App(
        package=info.package,
        label=info.label or "",
        version=info.version_name or "",
        activity=info.launcher_activity,
        apks=tuple(blobs.put_file(path) for path in apks),
        external_paths=tuple(external_paths),
    )


def unpack(app: App, folder: Path) -> list[Path]:
    paths = [folder / f"{app.package}-{index}.apk" for index in range(len(app.apks))]
    for digest, path in zip(app.apks, paths, strict=True):
        with blobs.open_blob(digest) as blob, path.open("wb") as file:
            shutil.copyfileobj(blob, file)
    return paths
