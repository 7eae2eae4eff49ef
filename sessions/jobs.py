"""Runs sessions in the background, and ends those whose process has died."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from uuid import UUID, uuid4

from django.db import DatabaseError, connection, transaction
from django.utils import timezone

from devices.errors import BadInputError, TapdeckError
from devices.leases import TERM, LeaseLostError
from sessions.log.events import SessionEnded, SessionStarted
from sessions.log.store import ConflictError, Writer
from sessions.models import Job, Session

logger = logging.getLogger(__name__)

STOP_POLL_SECONDS = 1.0
POLLS_PER_RENEWAL = 4

_running: dict[UUID, "Run"] = {}


class StoppedError(Exception):
    """Unwinds a session that was asked to stop."""


class Run:
    """A session while this process is running it."""

    def __init__(self, started: SessionStarted, actor: str) -> None:
        self.started = started
        self.writer = Writer(uuid4(), actor)
        self.stream = self.writer.stream
        self.stopping = threading.Event()
        self.done = threading.Event()
        self.lease_lost = False  # for inputs that cannot wait for the database

    def start(self, work: Callable[[], None]) -> Session:
        with transaction.atomic():
            Job.objects.create(stream=self.stream, expires_at=timezone.now() + TERM)
            self.writer.append(self.started)
        _running[self.stream] = self
        threading.Thread(target=self._run, args=[work], name="session", daemon=True).start()
        threading.Thread(target=self._keep_alive, name="heartbeat", daemon=True).start()
        return Session.objects.get(id=self.stream)

    def check(self) -> None:
        if self.stopping.is_set():
            raise StoppedError

    def pause(self, seconds: float) -> None:
        self.stopping.wait(max(0, seconds))
        self.check()

    def _run(self, work: Callable[[], None]) -> None:
        try:
            ended = self._ending_of(work)
            self.writer.grant = None  # how it ended is worth knowing even without the device
            with suppress(ConflictError):  # we were taken for dead, and it has been ended for us
                self.writer.append(ended)
            Job.objects.filter(stream=self.stream).delete()
        except DatabaseError:
            logger.exception("Could not end session %s", self.stream)
        finally:
            connection.close()
            del _running[self.stream]
            self.done.set()

    def _ending_of(self, work: Callable[[], None]) -> SessionEnded:
        try:
            work()
        except StoppedError:
            return SessionEnded("cancelled")
        except TapdeckError as error:
            return SessionEnded("failed", str(error), isinstance(error, BadInputError))
        except (OSError, DatabaseError) as error:
            return SessionEnded("failed", f"Tapdeck could not store the session: {error}.")
        except Exception as error:
            logger.exception("Session %s failed", self.stream)
            return SessionEnded("failed", f"Tapdeck has a bug: {error!r}. Its log has the details.")
        return SessionEnded("finished")

    def _keep_alive(self) -> None:
        job = Job.objects.filter(stream=self.stream)
        polls = 0
        while not self.done.wait(STOP_POLL_SECONDS):
            polls += 1
            with suppress(DatabaseError):  # a busy database gets another try
                if not job.filter(stop_requested=False).exists():
                    self.stopping.set()
                if polls % POLLS_PER_RENEWAL == 0:
                    job.update(expires_at=timezone.now() + TERM)
                    self._renew_lease()
        connection.close()

    def _renew_lease(self) -> None:
        try:
            if grant := self.writer.grant:
                grant.renew()
        except LeaseLostError:
            self.lease_lost = True


def request_stop(stream: UUID) -> None:
    """Works from any process."""
    Job.objects.filter(stream=stream).update(stop_requested=True)
    if run := _running.get(stream):
        run.stopping.set()


def wait(stream: UUID, timeout: float | None = None) -> bool:
    """Whether this process has stopped running the session."""
    run = _running.get(stream)
    return run is None or run.done.wait(timeout)


def stop_all() -> None:
    """Lets every session put its device back in order before the process ends."""
    runs = list(_running.values())
    for run in runs:
        run.stopping.set()
    for run in runs:
        run.done.wait(TERM.total_seconds())


def end_abandoned() -> None:
    lapsed = Job.objects.filter(expires_at__lt=timezone.now()).exclude(stream__in=list(_running))
    for stream in list(lapsed.values_list("stream", flat=True)):
        with suppress(ConflictError), transaction.atomic():
            if lapsed.filter(stream=stream).delete()[0]:
                _interrupt(Session.objects.get(id=stream))


def _interrupt(session: Session) -> None:
    if session.is_live:
        ended = SessionEnded("interrupted", "Tapdeck stopped while this session was running.")
        Writer(session.id, "tapdeck", session.position).append(ended)
