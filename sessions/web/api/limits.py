"""What a caller from another machine may not ask of this one."""

import re
from collections.abc import Sequence

from django.db.models import QuerySet
from ninja.errors import HttpError

from devices.errors import BadInputError
from sessions import farm
from sessions.models import Session
from sessions.replay.suites import MAX_UNFINISHED

MAX_MADE_ON_DEMAND = 16  # each such device is a process


def check_devices(names: Sequence[str]) -> None:
    """Comes before anything else looks at the names, since that may open a folder."""
    listed = {device.name for device in farm.catalogue().listings()}
    on_demand = set(names) - listed
    if any(re.search(r"[:,]\s*app\b", name, re.IGNORECASE) for name in on_demand):
        raise BadInputError(
            "app= names a folder on the server, so it works only in the server's devices file."
        )
    for name in on_demand:
        farm.catalogue().find(name)
    in_use = set(_unfinished().values_list("device", flat=True)) - listed
    _within(MAX_MADE_ON_DEMAND, "devices made on demand", len(on_demand), len(in_use - on_demand))


def check_replays(count: int) -> None:
    _within(MAX_UNFINISHED, "unfinished replays", count, _unfinished().count())


def _unfinished() -> QuerySet[Session]:
    return Session.objects.filter(kind=Session.Kind.REPLAY, ended_at=None)


def _within(limit: int, what: str, asked: int, taken: int) -> None:
    if asked > limit:
        raise BadInputError(f"A server takes {limit} {what} at most, and this asks for {asked}.")
    if asked and asked + taken > limit:
        raise HttpError(429, f"The server has {taken} {what}, and takes {limit}. Try again later.")
