"""Chooses what to send one viewer of a feed, who says how much it has shown."""

import time

from sessions.loop.feed import Feed, Still

# Daphne would buffer without end for a viewer that has stalled.
PACKETS_IN_FLIGHT = 12
STILLS_IN_FLIGHT = 2
MAX_BACK_OFF_SECONDS = 30.0


class Viewer:
    """One that cannot decode video gets JPEG. So does one that is waiting for a key frame."""

    def __init__(self, feed: Feed, *, decodes: bool) -> None:
        self.in_step = False  # with the video
        self._feed = feed
        self._decodes = decodes
        self._next = feed.count
        self._still: Still | None = None
        self._sent = self._shown = 0
        self._ask_at = 0.0
        self._back_off = 1.0

    def acknowledge(self, shown: int) -> bool:
        """Whether something may have been waiting for this."""
        was_full = self._sent - self._shown >= PACKETS_IN_FLIGHT
        self._shown = min(shown, self._sent)
        return was_full or not self.in_step

    def next(self) -> bytes | Still | None:
        in_flight = self._sent - self._shown
        if in_flight >= PACKETS_IN_FLIGHT:
            return None
        message: bytes | Still | None = self._next_packet() if self._decodes else None
        if (
            not self.in_step
            and in_flight < STILLS_IN_FLIGHT
            and self._feed.still is not self._still
        ):
            message = self._still = self._feed.still
        self._sent += message is not None
        return message

    def _next_packet(self) -> bytes | None:
        packets = self._feed.packets.copy()
        if self.in_step and not (packets and packets[0].number <= self._next):
            self.in_step, self._still = False, None
            self._next = packets[0].number if packets else self._feed.count
        if not self.in_step:
            keys = [p.number for p in packets if p.key and p.number >= self._next]
            if not keys:
                self._ask_for_key_frame()
                return None
            self.in_step, self._next = True, keys[-1]
        if self._next > packets[-1].number:
            return None
        self._next += 1
        return packets[self._next - 1 - packets[0].number].message

    def _ask_for_key_frame(self) -> None:
        if time.monotonic() >= self._ask_at and self._feed.request_key_frame():
            self._ask_at = time.monotonic() + self._back_off
            self._back_off = min(2 * self._back_off, MAX_BACK_OFF_SECONDS)
