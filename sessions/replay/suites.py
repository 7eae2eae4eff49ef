"""Suites: replays that were asked for together, and share an id."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from uuid import UUID

from django.db import transaction

from devices.errors import BadInputError
from sessions import farm, jobs
from sessions.models import Session, Step
from sessions.replay import starting
from sessions.replay.results import (
    ReplayProgress,
    ReplayResult,
    StepResult,
    SuiteProgress,
    SuiteResults,
    tallies,
)
from sessions.replay.starting import Plan

MAX_UNFINISHED = 200  # each replay has threads and a database connection, even while it waits


def tagged(tag: str) -> list[Session]:
    if sessions := list(Session.objects.listed().tagged(tag).order_by("started_at")):
        return sessions
    raise BadInputError(f"No session has the tag “{tag}”.")


def first_wipes(plans: Sequence[Plan]) -> list[str]:
    """What a person must agree to before these replays start."""
    pairs = dict.fromkeys((plan.started.app.package, plan.started.device) for plan in plans)
    return [warning for app, device in pairs for warning in farm.wipe_warnings(app, [device])]


def start(plans: Iterable[Plan], actor: str) -> list[Session]:
    """The devices work side by side, and each takes its replays in this order."""
    replays, turns, all_begun = [], dict[str, starting.Turn](), threading.Event()
    try:
        for plan in plans:
            replay = starting.start(plan, actor, turns.get(plan.started.device, all_begun.wait))
            turns[replay.device] = partial(jobs.wait, replay.id)
            replays.append(replay)
    except Exception:
        _stop([replay.id for replay in replays])
        raise
    finally:
        all_begun.set()
    return replays


def cancel(suite: UUID) -> None:
    unfinished = Session.objects.filter(suite=suite, ended_at=None).order_by("started_at")
    _stop(list(unfinished.values_list("id", flat=True)))


@transaction.atomic
def _stop(replays: Sequence[UUID]) -> None:
    """From the last, so that stopping one replay does not give the next its turn."""
    for replay in reversed(replays):
        jobs.request_stop(replay)


def progress_of(replay: Session) -> ReplayProgress:
    return ReplayProgress(
        id=replay.id,
        name=replay.name,
        device=replay.device,
        state=replay.state,
        ended=not replay.is_live,
        verdict=replay.verdict,
        # The latest step may yet be found changed or crashed.
        steps_done=max(0, replay.step_count - replay.is_live),
        steps_total=replay.source_steps,
    )


def progress(suite: UUID) -> SuiteProgress:
    replays = [*map(progress_of, Session.objects.filter(suite=suite).order_by("started_at"))]
    return SuiteProgress(suite, all(replay.ended for replay in replays), replays)


def results(suite: UUID) -> SuiteResults:
    # Read before the steps, so that a replay which has ended is sure to have all of its own.
    sessions = list(
        Session.objects.filter(suite=suite).select_related("source").order_by("started_at")
    )
    steps = defaultdict(list)
    for step in Step.objects.filter(session__suite=suite).defer("data"):
        steps[step.session_id].append(
            StepResult(step.index, step.verdict, step.title, step.explanation)
        )
    replays = [
        ReplayResult(
            id=replay.id,
            session=replay.recording_id,
            session_name=replay.source.name if replay.source else "",
            device=replay.device,
            state=replay.state,
            verdict=replay.verdict,
            reason=replay.reason,
            bad_input=replay.bad_input,
            steps=steps[replay.id],
        )
        for replay in sessions
    ]
    ended = not any(replay.is_live for replay in sessions)
    return SuiteResults(suite, ended, replays, tallies(replays))
