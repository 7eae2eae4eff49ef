"""The files of a run, by name. A name is only ever looked up here, so none can lead outside."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from devices.errors import BadInputError
from devices.files import MEGABYTE, read_bytes, read_text

MAX_FILE_BYTES = 256 * MEGABYTE
MAX_LINE = MEGABYTE

# Through `adb shell`, old devices end a line with two carriage returns.
_LINE = re.compile(r"([^\r\n]*)(?:\r{0,2}\n|\r|\Z)")


@dataclass(frozen=True)
class Folder:
    name: str
    files: dict[str, Path]  # by their paths from here, in small letters and with forward slashes

    def __contains__(self, name: str) -> bool:
        return key_of(name) in self.files

    def named(self, pattern: str) -> list[str]:
        """In natural order, so that step 9 comes before step 10."""
        return sorted(filter(re.compile(pattern).fullmatch, self.files), key=_natural)

    def within(self, prefix: str) -> "Folder":
        inside = {n.removeprefix(prefix): p for n, p in self.files.items() if n.startswith(prefix)}
        return Folder(prefix.rstrip("/").rpartition("/")[2] or self.name, inside)

    def content(self, name: str) -> bytes:
        return read_bytes(self._path(name), limit=MAX_FILE_BYTES)

    def text(self, name: str) -> str:
        # Neither PostgreSQL nor a device's shell can hold a NUL.
        return read_text(self._path(name), limit=MAX_FILE_BYTES).replace("\0", "")

    def lines(self, name: str) -> Iterator[tuple[int, str]]:
        """Those that are not blank, stripped, and each with its number."""
        for number, match in enumerate(_LINE.finditer(self.text(name)), 1):
            if match.end() - match.start() > MAX_LINE:
                raise BadInputError(f"Line {number} of {name} is longer than the limit of 1 MB.")
            if line := match[1].strip():
                yield number, line

    def printed(self, name: str) -> Iterator[str]:
        """The lines of a program's output, which a web page may have given no-break spaces."""
        return (line.replace("\N{NO-BREAK SPACE}", " ") for _, line in self.lines(name))

    def _path(self, name: str) -> Path:
        path = self.files[key_of(name)]
        if path.stat().st_size > MAX_FILE_BYTES:
            limit = MAX_FILE_BYTES // MEGABYTE
            raise BadInputError(f"{name} is larger than the limit of {limit} MB.")
        return path


def key_of(name: str) -> str:
    return name.replace("\\", "/").lower()


def _natural(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)
