"""Reads an R8 or ProGuard mapping one class at a time, since a real one can exceed 200 MB."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import IO, Any

from devices.errors import BadInputError

CHUNK = 4 * 1024 * 1024
MAX_CLASSES = 1_000_000

_CLASS = re.compile(rb"\n([^\s#]\S{0,2000}) -> (\S{1,2000}):")
_METHOD = re.compile(
    r"\s+(?:(\d{1,10}):(\d{1,10}):)?[^\s:]+ ([^\s(]+)\([^)]*\)"
    r"(?::(\d{1,10})(?::(\d{1,10}))?)? -> (\S+)"
)

Note = dict[str, Any]  # R8's additions to the format, which it writes as JSON in comments


@dataclass
class Method:
    """One line of a mapping: these compiled lines came from those lines of that method."""

    owner: str
    name: str
    lines: range | None
    first: int | None
    last: int | None
    notes: list[Note] = field(default_factory=list)

    def source_line(self, line: int | None) -> int | None:
        if self.first is None:
            return line
        if line and self.lines and self.last == self.first + len(self.lines) - 1:
            return self.first + line - self.lines.start
        return self.first


@dataclass
class MappedClass:
    name: str
    notes: list[Note] = field(default_factory=list)
    methods: defaultdict[str, list[Method]] = field(default_factory=lambda: defaultdict(list))


@dataclass(frozen=True)
class Index:
    """Where each class begins."""

    by_new_name: dict[str, int]
    by_old_name: dict[str, int]

    @classmethod
    def of(cls, file: IO[bytes]) -> "Index":
        index, offset = cls({}, {}), file.seek(0)
        while chunk := file.read(CHUNK) + file.readline(CHUNK):
            for match in _CLASS.finditer(b"\n" + chunk):
                old, new = (name.decode(errors="replace") for name in match.groups())
                index.by_old_name[old] = index.by_new_name[new] = offset + match.start()
            offset += len(chunk)
            if max(len(index.by_old_name), len(index.by_new_name)) > MAX_CLASSES:
                raise BadInputError(f"The mapping is past the limit of {MAX_CLASSES:,} classes.")
        return index


def read_class(file: IO[bytes], offset: int) -> MappedClass:
    file.seek(offset)
    lines = (line.decode(errors="replace") for line in iter(lambda: file.readline(CHUNK), b""))
    mapped = MappedClass(next(lines).partition(" -> ")[0])
    notes = mapped.notes
    for line in lines:
        if (text := line.strip()).startswith("#"):
            notes.extend(_note(text))
        elif text.endswith(":"):
            break
        elif match := _METHOD.match(line):
            mapped.methods[match[6]].append(method := _method(match, mapped.name))
            notes = method.notes
        elif text:  # a field, whose notes are of no use for a stack
            notes = []
    return mapped


def noted(notes: list[Note], kind: str) -> list[Note]:
    return [note for note in notes if note.get("id") in (kind, f"com.android.tools.r8.{kind}")]


def _method(match: re.Match[str], owner: str) -> Method:
    start, end, first, last = (int(n) if n else None for n in match.group(1, 2, 4, 5))
    inlined_from, _, name = match[3].rpartition(".")
    lines = None if start is None or end is None else range(start, end + 1)
    return Method(inlined_from or owner, name, lines, first, last)


def _note(comment: str) -> list[Note]:
    try:
        note = json.loads(comment[1:] if '"' in comment else comment[1:].replace("'", '"'))
    except (ValueError, RecursionError):
        return []
    return [note] if isinstance(note, dict) else []
