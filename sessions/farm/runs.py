"""Sessions while this process is running them."""

import logging
import threading
from collections.abc import Callable
from uuid import UUID

from django.db import DatabaseError

from devices.errors import BadInputError, DeviceError, TapdeckError, UnsupportedInputError
from devices.leases import LeaseLostError
from sessions.farm import hosts, queue
from sessions.log.codec import storable
from sessions.log.events import SessionEnded, SessionStarted
from sessions.log.store import Writer
from sessions.models import Job

logger = logging.getLogger(__name__)

running: dict[UUID, "Run"] = {}
some_ended = threading.Condition()


class StoppedError(Exception):
    """Unwinds a session that was asked to stop."""


class Run:
    def __init__(self, writer: Writer, started: SessionStarted) -> None:
        self.started = started
        self.writer = writer
        self.stream = writer.stream
        self.stopping = threading.Event()
        self.is_committed = False  # it is listed as running from just before its job is ours
        self.is_evicted = False  # it is stopping because its host is, and not because someone asked
        self.fault: Exception | None = None  # not of the app, nor of the request

    def check(self) -> None:
        if self.stopping.is_set():
            raise StoppedError

    def pause(self, seconds: float) -> None:
        self.stopping.wait(max(0, seconds))
        self.check()

    def note_fault(self, error: Exception) -> None:
        if not isinstance(error, BadInputError | UnsupportedInputError):
            self.fault = self.fault or error

    @property
    def device_failure(self) -> str:
        is_its = isinstance(self.fault, DeviceError) and not isinstance(self.fault, LeaseLostError)
        return storable(str(self.fault)) if is_its else ""

    def ending_of(self, work: Callable[[], None]) -> SessionEnded:
        try:
            work()
        except StoppedError:
            return queue.INTERRUPTED if self.is_evicted else SessionEnded("cancelled")
        except TapdeckError as error:
            self.note_fault(error)
            return SessionEnded("failed", str(error), isinstance(error, BadInputError))
        except (OSError, DatabaseError) as error:
            self.note_fault(error)
            return SessionEnded("failed", f"Tapdeck could not store the session: {error}.")
        except Exception as error:
            logger.exception("Session %s failed", self.stream)
            return SessionEnded("failed", f"Tapdeck has a bug: {error!r}. Its log has the details.")
        return SessionEnded("finished")

    def end(self, ended: SessionEnded, *, retry: bool = False, avoid: str = "") -> None:
        """Does nothing to a session that was ended for us, when we were taken for dead."""
        try:
            ours = Job.objects.filter(host=hosts.THIS)
            queue.end(ours, self.stream, ended, retry=retry, avoid=avoid)
        except DatabaseError:  # the heartbeat will find its job, and end that
            logger.exception("Could not end session %s", self.stream)
        finally:
            with some_ended:
                del running[self.stream]
                some_ended.notify_all()
