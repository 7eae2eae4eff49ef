"""A leader's steps so far, read from the event table by position, so that any host can follow."""

import threading
import time
from typing import Any
from uuid import UUID

from devices.errors import BadInputError
from sessions.log import events, store
from sessions.log.events import App
from sessions.log.steps import StepRecord
from sessions.models import Session

POLL_SECONDS = 0.1  # other processes append without a word to this one
_WANTED = (
    "app_pulled",
    "device_cleaned",
    "action_performed",
    "input_sent",
    "screen_observed",
    "session_ended",
)


class Trail:
    def __init__(self, leader: UUID) -> None:
        self.leader = leader
        self.steps: list[StepRecord] = []  # the last is changed in place, as its screens come
        self.pulled: App | None = None
        self.is_clean = self.has_ended = False
        self._position = 0
        self._grew_at = time.monotonic()
        self._news = threading.Event()
        store.appended.connect(self._hint)

    def close(self) -> None:
        store.appended.disconnect(self._hint)

    @property
    def quiet_seconds(self) -> float:
        return time.monotonic() - self._grew_at

    def read(self) -> None:
        """An action and its inputs are appended together, so no step is ever read in part."""
        self._news.clear()
        for row in store.read(self.leader, after=self._position).filter(type__in=_WANTED):
            self._position, self._grew_at = row.position, time.monotonic()
            self._apply(row.event)

    def wait(self) -> None:
        """Until there may be more to read."""
        if not (self._news.wait(POLL_SECONDS) or Session.objects.filter(id=self.leader).exists()):
            raise BadInputError("The leader has been deleted.")

    def _apply(self, event: events.Event) -> None:
        match event:
            case events.AppPulled():
                self.pulled = event.app
            case events.DeviceCleaned():
                self.is_clean = True
            case events.SessionEnded():
                self.has_ended = True
            case events.StepEvent():
                if event.step > len(self.steps):
                    self.steps.append(StepRecord())
                self.steps[event.step - 1].apply(event)

    def _hint(self, stream: UUID, **_: Any) -> None:
        if stream == self.leader:
            self._news.set()
