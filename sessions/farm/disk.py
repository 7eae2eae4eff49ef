"""A full disk stops a session, and a reserve of space lets its log say so."""

import errno
import os
import shutil
import sqlite3
from contextlib import suppress
from pathlib import Path

from django.conf import settings

from devices.errors import TapdeckError
from devices.files import MEGABYTE

RESERVE_BYTES = 4 * MEGABYTE
FULL = "The disk is full. Free some space, then try again. What was saved before is intact."
_POSTGRESQL_FULL = "53100"


def keep_reserve() -> None:
    """Raises if it has been spent and there is still no room."""
    if not (reserve := _reserve()).exists():
        if shutil.disk_usage(reserve.parent).free < 2 * RESERVE_BYTES:
            raise TapdeckError(FULL)
        reserve.write_bytes(os.urandom(RESERVE_BYTES))  # a file system may compress zeros


def spend_reserve() -> None:
    with suppress(OSError):
        _reserve().unlink()


def is_to_blame(error: BaseException | None) -> bool:
    """Also for what followed from it, such as a lease that could not be renewed."""
    while error:
        if (
            getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
            or getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
            or getattr(error, "sqlstate", None) == _POSTGRESQL_FULL
        ):
            return True
        error = error.__cause__ or error.__context__
    return False


def _reserve() -> Path:
    return Path(settings.TAPDECK_HOME, "reserve")
