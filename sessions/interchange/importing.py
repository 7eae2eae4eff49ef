"""Brings in whatever a path holds."""

from pathlib import Path

from devices.errors import BadInputError
from sessions.interchange.bundle.merging import import_bundle
from sessions.interchange.results import Imported


def import_path(path: Path, actor: str) -> Imported:
    if path.is_dir():
        raise BadInputError(f"{path} is a folder. Give the bundle's zip file.")
    try:
        file = path.open("rb")
    except OSError as error:
        raise BadInputError(f"Cannot read {path}: {error.strerror}.") from error
    with file:
        return import_bundle(file, actor)
