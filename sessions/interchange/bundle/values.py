"""Holds a bundle's values to what a recording here could have stored.

Their types let through much that replaying would act on: a package to wipe, a path to remove.
"""

import re
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import astuple

from devices.android.apk import PACKAGE_NAME
from devices.android.geometry import Geometry
from devices.control.cleaning import check_external_path
from devices.control.interfaces import Profile
from devices.errors import BadInputError
from sessions.log import actions, events, review_events
from sessions.log.references import digests_in
from sessions.recording.messages import MAX_TEXT
from sessions.review.labels import TAG

MAX_PIXELS = 20_000
ACTIVITY = r"[\w.$]{1,500}"


def parts_of(value: object) -> Iterator[Struct]:
    """An event, and every structure inside it."""
    if isinstance(value, Struct):
        yield value
        value = astuple(value)
    if isinstance(value, tuple):
        for item in value:
            yield from parts_of(item)


def check(event: events.Event) -> None:
    for digest in digests_in(event):
        _like(r"[0-9a-f]{64}", digest, "the hash of a file")
    for part in parts_of(event):
        check_part(part)


def check_part(part: Struct) -> None:
    match part:
        case events.App() | actions.Launch():
            _like(PACKAGE_NAME, part.package, "the name of a package")
            if part.activity:
                _like(ACTIVITY, part.activity, "the name of an activity")
            for path in part.external_paths if isinstance(part, events.App) else ():
                check_external_path(path)
        case actions.TypeText():
            _like(r"[A-Za-z0-9_]*", part.secret, "the name of a secret")
        case actions.PressKey():
            _like(r"[A-Z0-9_]{1,40}", part.key, "the name of a key")
            _within(0, MAX_TEXT, part.times, "a number of presses")
        case actions.Rotate():
            _within(0, 3, part.rotation, "a rotation")
        case Geometry() | Profile():
            for measure in (part.width, part.height, part.density):
                _within(1, MAX_PIXELS, measure, "a measure of a screen")
        case events.CrashDetected() | review_events.Triage():
            _like(r"[A-Za-z0-9-]{1,40}", part.signature, "a crash's signature")
        case events.EvidenceSought():
            _like("txt|zip", part.suffix, "a kind of evidence")
        case review_events.SessionTagged():
            for tag in part.tags:
                _like(TAG, tag, "a tag")


def _like(pattern: str | re.Pattern[str], text: str, what: str) -> None:
    if not re.fullmatch(pattern, text):
        raise BadInputError(f"{text[:100]!a} is not {what}.")


def _within(least: int, most: int, number: int, what: str) -> None:
    if not least <= number <= most:
        raise BadInputError(f"{number} is not {what}.")
