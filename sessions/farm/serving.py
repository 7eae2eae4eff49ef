"""One job on its device, and what becomes of each afterwards."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from django.db import DatabaseError, connection

from sessions.farm import disk
from sessions.farm.berths import Berth
from sessions.farm.runs import Run
from sessions.log.events import SessionEnded

BUG = SessionEnded("failed", "Tapdeck has a bug. Its log has the details.")


@dataclass
class Service:
    run: Run
    sealed_secrets: str
    berth: Berth
    displaced: Berth | None  # an idle VM that must stop first
    _has_begun: bool = False  # until then the device is untouched, and is to blame for nothing

    def serve(self, on_use: Callable[[], None]) -> None:
        """Returns once the session has ended. The device is still held."""
        ended, retry = BUG, False
        try:
            ended = self.run.ending_of(lambda: self._perform(on_use))
            connection.close_if_unusable_or_obsolete()
            retry = self._deserves_retry(ended)
            self._judge_device(ended)
        finally:
            self.run.end(ended, retry=retry, avoid=self.berth.listing.identity)

    def vacate(self, *, in_haste: bool) -> None:
        if self._used_shared_device and not in_haste:
            self.berth.clean_and_release()
        else:
            self.berth.release()

    @property
    def _used_shared_device(self) -> bool:
        return self._has_begun and self.berth.listing.shared

    def _perform(self, on_use: Callable[[], None]) -> None:
        # Imported late, since it brings in all that a session needs, and they import us.
        from sessions.farm.work import perform

        if self.displaced:
            self.displaced.stop_and_release()
        disk.keep_reserve()
        self._has_begun = True
        on_use()
        perform(self.run, self.berth, self.sealed_secrets)

    def _deserves_retry(self, ended: SessionEnded) -> bool:
        if self.run.is_evicted and ended.outcome == "interrupted":
            return True
        # Someone's own phone is tried again only if it is still there.
        return bool(self.run.fault) and (self.berth.listing.shared or not self.berth.health())

    def _judge_device(self, ended: SessionEnded) -> None:
        if self._used_shared_device and (self.run.device_failure or ended.outcome == "finished"):
            with suppress(DatabaseError):
                self.berth.grant.note_outcome(self.run.device_failure)
