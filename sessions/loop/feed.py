"""A running session's live screen. Holds only the newest frame, however many are watching."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from uuid import UUID

import numpy as np

from devices.control.device import Device
from devices.control.interfaces import Image
from devices.errors import DeviceError
from sessions.log.screens import jpeg

FRAME_SIDE = 1280
FRAME_SECONDS = 0.15

_feeds: dict[UUID, "Feed"] = {}


@dataclass(frozen=True, eq=False)
class Frame:
    image: Image

    @cached_property
    def jpeg(self) -> bytes:
        return jpeg(self.image, FRAME_SIDE)


class Feed:
    def __init__(self) -> None:
        self.frame: Frame | None = None
        self.viewers: set[Callable[[], None]] = set()  # each is called when there is a new frame
        self.shown_at = 0.0

    def show(self, image: Image) -> None:
        self.shown_at = time.monotonic()
        if self.frame is None or not np.array_equal(self.frame.image, image):
            self.frame = Frame(image)
            for wake in list(self.viewers):
                wake()


def feed_of(stream: UUID) -> Feed | None:
    return _feeds.get(stream)


@contextmanager
def broadcasting(stream: UUID, device: Device) -> Iterator[Feed]:
    feed = _feeds[stream] = Feed()
    over = threading.Event()

    def film() -> None:
        while not over.wait(FRAME_SECONDS / 3):
            # The loop's own looks are frames too, and screenshots that nobody sees slow it down.
            if feed.viewers and time.monotonic() - feed.shown_at > FRAME_SECONDS:
                with suppress(DeviceError):  # the loop will meet the same fault, and report it
                    feed.show(device.screen.capture())

    threading.Thread(target=film, name="feed", daemon=True).start()
    try:
        yield feed
    finally:
        over.set()
        del _feeds[stream]
