"""Starts, stops and waits for sessions, wherever they run."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from uuid import UUID, uuid4

from django.conf import settings
from django.db import transaction

from sessions import secrets
from sessions.farm import dispatcher, errands, hosts, queue, runs
from sessions.farm.queue import end_abandoned as end_abandoned
from sessions.farm.runs import Run
from sessions.log.events import Event, SessionStarted
from sessions.log.store import Writer
from sessions.models import Job, Session

POLL_SECONDS = 0.25


@dataclass(frozen=True)
class Order:
    started: SessionStarted
    secrets: dict[str, str] = field(default_factory=dict, repr=False)
    more: Sequence[Event] = ()  # what else its host needs to know
    stream: UUID = field(default_factory=uuid4)


def submit(orders: Sequence[Order], actor: str) -> list[Session]:
    """Queues all of them for their devices, or none."""
    if not settings.TAPDECK_FARM:
        dispatcher.start(is_worker=False)
    with transaction.atomic():
        for order in orders:
            queue.add(order.stream, order.started, actor, secrets.seal(order.secrets), order.more)
        sessions = [Session.objects.get(id=order.stream) for order in orders]
    for host in hosts.with_devices():
        errands.wake.tell(host)
    return sessions


def run_here(started: SessionStarted, actor: str, work: Callable[[Run], None]) -> Session:
    """For a session that needs no device of its own."""
    spawn = dispatcher.start(is_worker=False).spawn
    run = Run(Writer(uuid4(), actor), started)
    runs.running[run.stream] = run
    try:
        with transaction.atomic():
            run.writer.append(started)
            Job.objects.create(
                stream=run.stream, actor=actor, submitter=hosts.THIS, host=hosts.THIS
            )
        run.is_committed = True
    finally:
        if not run.is_committed:
            del runs.running[run.stream]
    spawn(lambda: run.end(run.ending_of(lambda: work(run))))
    return Session.objects.get(id=run.stream)


def request_stop(*streams: UUID) -> None:
    queue.cancel(streams)
    for run in filter(None, map(runs.running.get, streams)):
        run.stopping.set()


def wait(stream: UUID, timeout: float | None = None) -> bool:
    """Whether the session has ended. If a fault ended it, `Session.retry` may be under way."""
    deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
    while stream in runs.running or Job.objects.filter(stream=stream).exists():
        if (left := deadline - time.monotonic()) <= 0:
            return False
        with runs.some_ended:
            runs.some_ended.wait(min(left, POLL_SECONDS))
    return True


def cancel_submitted() -> None:
    """Everything that this process asked for, including what other hosts are running."""
    request_stop(*Job.objects.filter(submitter=hosts.THIS).values_list("stream", flat=True))


def stop_all() -> None:
    """Ends what this process is running, or was going to."""
    dispatcher.stop()


def watch_over() -> None:
    """Ends the jobs that no host will. Workers do so too, but a farm may have lost them all."""
    if settings.TAPDECK_FARM and not hosts.workers().exists():
        queue.end_abandoned()
        queue.end_stranded()
