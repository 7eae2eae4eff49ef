"""The address at which people reach this site."""

import os
import re

from devices.errors import BadInputError

_ORIGIN = re.compile(r"https?://([a-z0-9.-]+|\[[0-9a-f:]+\])(:\d{1,5})?")


def public_address() -> str:
    """As a browser writes an origin, or "" if none is set."""
    address = os.environ.get("TAPDECK_URL", "").strip().rstrip("/").lower()
    if address and not _ORIGIN.fullmatch(address):
        raise BadInputError("Write TAPDECK_URL like https://lab.example.com, with no path.")
    return address.removesuffix(":443" if address.startswith("https:") else ":80")
