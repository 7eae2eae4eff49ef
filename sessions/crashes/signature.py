"""A name that a bug keeps across line numbers, addresses and Android versions."""

import hashlib
import re
from itertools import dropwhile, takewhile

from devices.android.crashes import Crash

VERSION = 1
FRAMES = 3

_PLATFORM = re.compile(
    r"(?:android|androidx|java|javax|kotlin|kotlinx|dalvik|libcore|sun|jdk|com\.android)\."
    r"|/(?:system|apex|vendor)/"
)


def signature(crash: Crash) -> str:
    # Where the app went wrong, and not the route by which the platform got it there.
    own = list(takewhile(lambda f: not is_platform(f), dropwhile(is_platform, crash.frames)))
    names = [_stable(frame) for frame in (own or crash.frames)[:FRAMES]]
    # With no frame of its own, only its process tells one app's bug from another's.
    process = "" if own else crash.process or ""
    parts = [crash.kind, crash.root_cause or crash.exception or "", process, *names]
    return f"{VERSION}-{hashlib.sha256(chr(0).join(parts).encode()).hexdigest()[:16]}"


def is_platform(frame: str) -> bool:
    return bool(_PLATFORM.match(frame))


def _stable(frame: str) -> str:
    if frame.startswith(("/", "<", "[")):  # native: the library's file name, and the function
        function = re.search(r"\((?!offset|BuildId)(.*?)(?:\+\d+)?\)(?: \(BuildId|$)", frame)
        return f"{frame.split()[0].rpartition('/')[2]} {function[1] if function else ''}"
    # Compilers number anonymous classes and lambdas anew in each build.
    return re.sub(r"(\$|lambda\W?)\d+", r"\1", frame.partition("(")[0], flags=re.IGNORECASE)
