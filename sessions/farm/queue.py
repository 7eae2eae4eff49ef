"""Jobs in the database. Each change to one is conditional, so two hosts cannot both make it."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from uuid import UUID, uuid4

from django.conf import settings
from django.db import transaction
from django.db.models import Max, Min, Q, QuerySet
from django.db.models.functions import Now
from msgspec.structs import replace

from devices.errors import BadInputError, TapdeckError
from sessions.farm import hosts, inventory
from sessions.log import store
from sessions.log.events import Event, SessionEnded, SessionStarted
from sessions.log.store import ConflictError, Writer
from sessions.models import Host, Job

MAX_JOBS = 10_000
MAX_ATTEMPTS = 3
# Long enough for a worker to be restarted, or a phone to be plugged in again.
STRANDED = timedelta(minutes=2)
INTERRUPTED = SessionEnded("interrupted", "Tapdeck stopped while this session was running.")


def queued() -> QuerySet[Job]:
    return Job.objects.filter(host="")


def for_this_host(*, is_worker: bool) -> QuerySet[Job]:
    ours = Q(pinned=True, submitter=hosts.THIS)
    return queued().filter(ours | Q(pinned=False) if is_worker else ours)


@transaction.atomic
def add(
    stream: UUID, started: SessionStarted, actor: str, sealed: str, more: Sequence[Event] = ()
) -> None:
    if Job.objects.count() >= MAX_JOBS:
        raise BadInputError(f"At most {MAX_JOBS:,} sessions can wait or run at once.")
    Writer(stream, actor).append(started, *more)
    Job.objects.create(
        stream=stream,
        device=started.device,
        actor=actor,
        turn=0 if started.kind == "recording" else _next_turn(actor),  # a person is waiting
        submitter=hosts.THIS,
        pinned=not settings.TAPDECK_FARM,
        secrets=sealed,
    )


def claim(stream: UUID) -> bool:
    return bool(queued().filter(stream=stream).update(host=hosts.THIS))


@transaction.atomic
def end(
    jobs: QuerySet[Job], stream: UUID, ended: SessionEnded, *, retry: bool = False, avoid: str = ""
) -> None:
    """If the job is still among `jobs`. A retry begins in the same commit, so none can miss it."""
    if (job := jobs.select_for_update().filter(stream=stream).first()) is None:
        return
    jobs.filter(stream=stream).delete()
    store.append_shared(stream, job.actor, ended)
    if not retry or job.stop_requested:
        return
    started = started_of(stream)
    if started.kind == "replay" and started.attempt < MAX_ATTEMPTS:
        again = replace(started, retry_of=started.retry_of or stream, attempt=started.attempt + 1)
        job.stream, job.host, job.avoid = uuid4(), "", avoid
        Writer(job.stream, job.actor).append(again)
        job.save(force_insert=True)


def started_of(stream: UUID) -> SessionStarted:
    started = store.read(stream)[0].event
    assert isinstance(started, SessionStarted)
    return started


@transaction.atomic
def cancel(streams: Sequence[UUID]) -> None:
    """Those that wait end now, and the hosts of the others will see the flag."""
    jobs = Job.objects.filter(stream__in=streams)
    jobs.update(stop_requested=True)
    for stream in list(jobs.filter(host="").values_list("stream", flat=True)):
        end(queued(), stream, SessionEnded("cancelled"))


def end_abandoned() -> None:
    """Ends the jobs of processes that have died. In a farm, another host runs them again."""
    alive = hosts.alive().values("id")
    lapsed = Job.objects.exclude(host__in=alive).exclude(host=hosts.THIS)
    lapsed = lapsed.exclude(Q(pinned=False) | Q(submitter__in=alive), host="")
    lapsed = lapsed.exclude(submitter=hosts.THIS, host="")
    for stream, pinned in list(lapsed.values_list("stream", "pinned")):
        with suppress(ConflictError):
            end(lapsed, stream, INTERRUPTED, retry=not pinned)


def end_stranded() -> None:
    """Fails jobs whose devices have all gone, or been set aside, since they were queued."""
    waiting = for_this_host(is_worker=settings.TAPDECK_FARM)
    for device in list(waiting.order_by().values_list("device", flat=True).distinct()):
        alike = waiting.filter(device=device)
        try:
            inventory.require(device)
        except TapdeckError as error:
            alike.filter(stranded_at=None).update(stranded_at=Now())
            overdue = alike.filter(stranded_at__lt=Now() - STRANDED)
            for stream in list(overdue.values_list("stream", flat=True)):
                end(overdue, stream, SessionEnded("failed", str(error)))
        else:
            if (recovered := alike.exclude(stranded_at=None)).exists():
                recovered.update(stranded_at=None)


def forget_dead_hosts() -> None:
    if (dead := Host.objects.filter(expires_at__lt=Now() - timedelta(hours=1))).exists():
        dead.delete()


def _next_turn(actor: str) -> int:
    """Each person's jobs take successive turns, and a newcomer joins at the present one."""
    turns = Job.objects.filter(turn__gt=0).aggregate(
        present=Min("turn", filter=Q(host="")), own=Max("turn", filter=Q(actor=actor))
    )
    return int(max(turns["present"] or 1, (turns["own"] or 0) + 1))
