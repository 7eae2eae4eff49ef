"""The folder that holds everything Tapdeck stores."""

import os
import secrets
from pathlib import Path

from filelock import FileLock
from platformdirs import user_data_path

from devices.errors import BadInputError


def prepare_home() -> Path:
    home = Path(os.environ.get("TAPDECK_HOME") or user_data_path("tapdeck", appauthor=False))
    home = home.expanduser().absolute()
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        (home / "setup.lock").touch()
    except OSError as error:
        raise BadInputError(f"Cannot use {home} as TAPDECK_HOME: {error.strerror}.") from error
    return home


def setup_lock(home: Path) -> FileLock:
    """Keeps two first runs from setting up the same home at once."""
    return FileLock(home / "setup.lock")


def secret_key(home: Path) -> str:
    path = home / "secret-key"
    with setup_lock(home):
        path.touch(mode=0o600)
        if not path.read_text():
            path.write_text(secrets.token_urlsafe(50))
        return path.read_text()
