"""Passwords that sessions type. The log holds their names; the values live only here."""

import io
import json
import os
import re
from pathlib import Path
from uuid import UUID

from django.conf import settings

from devices.errors import BadInputError
from sessions.log.blobs import write_durably


class Secrets:
    """One recording's secrets. Two recordings may each have a `password` of their own."""

    def __init__(self, recording: UUID) -> None:
        self._path = Path(settings.TAPDECK_HOME, "secrets", f"{recording}.json")
        self._stored: dict[str, str] = {}
        if self._path.exists():
            self._stored = json.loads(self._path.read_text())

    def value(self, name: str) -> str:
        variable = f"TAPDECK_SECRET_{name.upper()}"
        value = os.environ.get(variable, self._stored.get(name))
        if value is None:
            raise BadInputError(f"The session types the secret “{name}”. Set {variable} to it.")
        return value

    def unused_name(self, field_id: str) -> str:
        """A name after the field, fit for an environment variable."""
        stem = re.sub(r"[^a-z0-9]+", "_", field_id.rpartition("/")[2].lower()).strip("_")
        name = stem = stem or "password"
        count = 1
        while name in self._stored:
            count += 1
            name = f"{stem}_{count}"
        return name

    def stored(self) -> dict[str, str]:
        return dict(self._stored)

    def replace(self, values: dict[str, str]) -> None:
        self._stored = values
        self._path.parent.mkdir(mode=0o700, exist_ok=True)
        write_durably(self._path, io.BytesIO(json.dumps(self._stored).encode()))

    def forget(self) -> None:
        self._path.unlink(missing_ok=True)
