"""Checks a request to minimize, and starts it."""

from collections.abc import Sequence

from devices.errors import BadInputError
from sessions import jobs
from sessions.crashes.minimizing.reproduction import unused_name
from sessions.crashes.minimizing.search import Search
from sessions.farm import inventory
from sessions.log.events import SessionStarted
from sessions.log.search_events import SearchPlanned
from sessions.models import Session
from sessions.replay.script import Script
from sessions.replay.starting import MAX_DEVICES
from sessions.review.labels import MAX_NAME_LENGTH, checked_name

BUDGET = 100
MAX_BUDGET = 10_000
MAX_REPEAT = 100
SUFFIX = "-minimal"


def start_minimization(
    source: Session,
    devices: Sequence[str],
    *,
    actor: str,
    budget: int = BUDGET,
    repeat: int = 1,
    name: str = "",
) -> Session:
    """Looks for the source's first crash; if it has none, for the one that these devices give."""
    jobs.end_abandoned()
    recording = Session.objects.listed().filter(id=source.recording_id).first()
    if recording is None or not recording.step_count:
        raise BadInputError(f"“{source.name}” has no recorded steps to shrink.")
    if source.is_live:
        raise BadInputError(f"“{source.name}” is still running.")
    if not 0 < len(devices := list(dict.fromkeys(inventory.resolve(devices)))) <= MAX_DEVICES:
        raise BadInputError(f"Choose from 1 to {MAX_DEVICES} devices.")
    if not 1 <= budget <= MAX_BUDGET:
        raise BadInputError(f"The budget is a number of replays, from 1 to {MAX_BUDGET}.")
    if not 1 <= repeat <= MAX_REPEAT:
        raise BadInputError(f"An attempt can be repeated from 1 to {MAX_REPEAT} times.")
    stem = recording.name[: MAX_NAME_LENGTH - 2 * len(SUFFIX)].removesuffix(SUFFIX)
    script = Script.of(recording)
    started = SessionStarted(
        "minimization",
        checked_name(name) or unused_name(stem + SUFFIX),
        ", ".join(devices),
        source.app,
        source_steps=len(script.lines),
        amendments=script.amendments,
        origin=source.id,
    )
    signature = source.occurrences.order_by("step", "ordinal").values_list("group", flat=True)
    plan, crash = SearchPlanned(budget, repeat), signature.first()
    return jobs.run_here(
        started, actor, lambda run: Search(run, script, devices, plan, crash).work()
    )
