"""Makes a folder of whatever a user names: a folder, a file in one, or a zip file."""

import os
import shutil
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from zipfile import ZipFile

from sessions.interchange.bundle import layout
from sessions.interchange.bundle.layout import RefusedError
from sessions.interchange.bundle.reading import ZIP_ERRORS, check_entries
from sessions.interchange.foreign.folder import Folder, key_of

MAX_DEPTH = 4
PARTS = ("events", "states", "all_states", "views", "screenshots")  # the folders inside a run's


def whole(path: Path) -> Folder:
    return _listed(path, deep=True)


def around(file: Path) -> Folder:
    """Only as much as a run could have, since the file may lie in someone's home folder."""
    parent = file.resolve().parent
    return _listed(parent.parent if parent.name.lower() in PARTS else parent, deep=False)


def unzipped(path: Path, scratch: Path) -> Folder:
    """Its files are stored under numbers, so that no name in it becomes a path of ours."""
    files: dict[str, Path] = {}
    try:
        with ZipFile(path) as archive:
            check_entries(archive.infolist(), path.stat().st_size)
            for number, entry in enumerate(archive.infolist()):
                name = key_of(entry.filename).removeprefix("./")
                if not (name.endswith("/") or name.startswith("__macosx/")):
                    files[name] = scratch / str(number)
                    with archive.open(entry) as source, files[name].open("wb") as copy:
                        shutil.copyfileobj(source, copy)
    except ZIP_ERRORS as error:
        raise RefusedError(f"the zip file cannot be unpacked: {error}.") from error
    return Folder(path.stem, files)


def _listed(root: Path, *, deep: bool) -> Folder:
    paths = islice(_walk(root, MAX_DEPTH if deep else 1, deep), layout.MAX_FILES + 1)
    files = {key_of(str(path.relative_to(root))): path for path in paths}
    if len(files) > layout.MAX_FILES:
        raise RefusedError(f"the folder is past the limit of {layout.MAX_FILES:,} files.")
    return Folder(root.resolve().name, files)


def _walk(folder: Path, depth: int, deep: bool) -> Iterator[Path]:
    """Leaves out links, pipes and devices."""
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_file(follow_symlinks=False):
                yield Path(entry.path)
            elif depth and entry.is_dir(follow_symlinks=False):
                wanted = entry.name.lower() in PARTS or (deep and not entry.name.startswith("."))
                yield from _walk(Path(entry.path), depth - 1, deep) if wanted else ()
