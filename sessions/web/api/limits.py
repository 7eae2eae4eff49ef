"""What a caller from another machine may not ask of this one."""

import re
from collections.abc import Sequence

from ninja.errors import HttpError

from devices.errors import BadInputError
from sessions.models import Job

MAX_MADE_ON_DEMAND = 16  # each such device is a process


def check_devices(names: Sequence[str]) -> None:
    """Comes before anything else looks at the names, since that may open a folder."""
    on_demand = {name for name in names if name.lower().startswith("sim:")}
    if any(re.search(r"[:,]\s*app\b", name, re.IGNORECASE) for name in on_demand):
        raise BadInputError(
            "app= names a folder on the server, so it works only in the server's devices file."
        )
    made = Job.objects.filter(device__istartswith="sim:").order_by()
    in_use = set(made.values_list("device", flat=True).distinct())
    limit, what = MAX_MADE_ON_DEMAND, "devices made on demand"
    asked, taken = len(on_demand), len(in_use - on_demand)
    if asked > limit:
        raise BadInputError(f"A server takes {limit} {what} at most, and this asks for {asked}.")
    if asked and asked + taken > limit:
        raise HttpError(429, f"The server has {taken} {what}, and takes {limit}. Try again later.")
