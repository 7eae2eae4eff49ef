"""The devices file, which gives names to devices that Tapdeck starts."""

import json
import tomllib
from pathlib import Path
from typing import Annotated

import msgspec

from devices.adb.pool import DEVICES_PER_SERVER
from devices.errors import BadInputError
from devices.files import MEGABYTE, read_text


class Declarations(msgspec.Struct, forbid_unknown_fields=True):
    simulated: dict[str, str] = {}  # name → what `--on` would take
    matrices: dict[str, list[str]] = {}  # name → what several `--on` would take
    max_vms: Annotated[int, msgspec.Meta(ge=1)] = 2
    devices_per_adb_server: Annotated[int, msgspec.Meta(ge=1)] = DEVICES_PER_SERVER


def read_declarations(path: Path) -> Declarations:
    if not path.exists():
        return Declarations()
    try:
        tables = tomllib.loads(read_text(path, limit=MEGABYTE))
        return msgspec.convert(
            {name.lower(): table for name, table in tables.items()}, Declarations
        )
    except (tomllib.TOMLDecodeError, msgspec.ValidationError, RecursionError) as error:
        raise BadInputError(f"{path} is not a valid devices file: {error}.") from error


def write_if_absent(path: Path, simulated: dict[str, str]) -> None:
    """A file that is there is the user's, and is never rewritten."""
    if not path.exists():
        entries = [f"{json.dumps(name)} = {json.dumps(spec)}" for name, spec in simulated.items()]
        path.write_text("\n".join(["[simulated]", *entries, ""]))
