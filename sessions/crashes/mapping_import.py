"""Opens a mapping that a user brought, however it was saved."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO

import webencodings

from devices.errors import BadInputError
from devices.files import MEGABYTE
from sessions.crashes.mapping_file import Index

MAX_BYTES = 1024 * MEGABYTE


@contextmanager
def opened_mapping(path: Path) -> Iterator[tuple[IO[bytes], Index]]:
    """A copy in UTF-8, made a piece at a time because the whole may not fit in memory."""
    with (
        tempfile.TemporaryDirectory(prefix="tapdeck-") as folder,
        Path(folder, "mapping.txt").open("w+b") as copy,
    ):
        try:
            _transcode(path, copy)
        except OSError as error:
            raise BadInputError(f"Cannot read {path}: {error.strerror}.") from error
        index = Index.of(copy)
        if not index.by_new_name:
            raise BadInputError(
                "That is not an R8 or ProGuard mapping: it has no line like "
                "“com.example.Name -> a.b:”. Gradle writes it as mapping.txt, "
                "under build/outputs/mapping."
            )
        yield copy, index


def _transcode(path: Path, copy: IO[bytes]) -> None:
    too_large = BadInputError(f"The mapping is past the limit of {MAX_BYTES // MEGABYTE} MB.")
    if path.stat().st_size > MAX_BYTES:
        raise too_large
    with path.open("rb") as file:
        pieces, _ = webencodings.iter_decode(iter(partial(file.read, MEGABYTE), b""), "utf-8")
        for piece in pieces:
            copy.write(str(piece).replace("\r\n", "\n").replace("\r", "\n").encode())
            if copy.tell() > MAX_BYTES:  # a pipe has no size to ask for
                raise too_large
    copy.flush()
