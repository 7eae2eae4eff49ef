"""A running session's live screen. It holds the same few frames, however many are watching."""

import struct
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from enum import IntEnum
from typing import NamedTuple
from uuid import UUID

import av
import numpy as np

from devices.android.scrcpy import Packet
from devices.control.device import Device
from devices.control.interfaces import Image
from devices.errors import DeviceError
from sessions.log.screens import jpeg

STILL_SIDE = 1280
SCREENSHOT_SECONDS = 0.05  # between screenshots, so that the loop's own get their turn
PACKETS_KEPT = 32  # a viewer that is further behind skips ahead
KEY_FRAME_SECONDS = 1.0  # each request restarts the encoder, which everyone sees
_feeds: dict[UUID, "Feed"] = {}


class Kind(IntEnum):
    JPEG = 0
    KEY = 1
    DELTA = 2


class Numbered(NamedTuple):
    number: int
    key: bool
    message: bytes


class Still:
    """A whole picture, compressed once, and only if someone needs it."""

    def __init__(self, picture: Callable[[], Image], size: tuple[int, int]) -> None:
        self._picture = picture
        self._size = size
        self._message = b""
        self._lock = threading.Lock()

    def message(self) -> bytes:
        with self._lock:
            if not self._message:
                self._message = _header(Kind.JPEG, self._size) + jpeg(self._picture(), STILL_SIDE)
        return self._message


class Feed:
    def __init__(self, device: Device) -> None:
        self.still: Still | None = None
        self.packets: deque[Numbered] = deque(maxlen=PACKETS_KEPT)  # empty without video
        self.count = 0  # of packets so far
        self.on_packet: set[Callable[[], None]] = set()
        self.on_still: set[Callable[[], None]] = set()
        self._channels = device.channels
        self._size = device.profile.width, device.profile.height
        self._screenshot: Image | None = None
        self._asked_at = float("-inf")

    def show(self, screenshot: Image) -> None:
        size = screenshot.shape[1], screenshot.shape[0]
        resized, self._size = size != self._size, size
        if (mirror := self._channels.mirror.running) is None:
            self.packets.clear()
            if self._screenshot is None or not np.array_equal(self._screenshot, screenshot):
                self._screenshot = screenshot
                self._show(Still(lambda: screenshot, size))
        elif (resized or self.still is None) and (frame := self._channels.video.frame):
            self.add_frame(frame)
            if resized:  # a still screen would otherwise never tell viewers its new size
                mirror.request_key_frame()

    def add_packet(self, packet: Packet) -> None:
        header = _header(Kind.KEY if packet.key else Kind.DELTA, self._size_of(packet.size))
        self.packets.append(Numbered(self.count, packet.key, header + packet.data))
        self.count += 1
        for wake in list(self.on_packet):
            wake()

    def add_frame(self, frame: av.VideoFrame) -> None:
        size = self._size_of((frame.width, frame.height))
        self._show(Still(lambda: np.asarray(frame.to_ndarray(format="bgr24"), np.uint8), size))

    def request_key_frame(self) -> bool:
        mirror = self._channels.mirror.running
        if mirror is None or time.monotonic() - self._asked_at < KEY_FRAME_SECONDS:
            return False
        self._asked_at = time.monotonic()
        mirror.request_key_frame()
        return True

    def _size_of(self, video: tuple[int, int]) -> tuple[int, int]:
        """The screen's own size, which a turn of the video tells of before anything else does."""
        turned = (video[0] > video[1]) != (self._size[0] > self._size[1])
        return self._size[::-1] if turned else self._size

    def _show(self, still: Still) -> None:
        self.still = still
        for wake in list(self.on_still):
            wake()


def feed_of(stream: UUID) -> Feed | None:
    return _feeds.get(stream)


@contextmanager
def broadcasting(stream: UUID, device: Device) -> Iterator[Feed]:
    feed, over, video = Feed(device), threading.Event(), device.channels.video
    video.on_packet, video.on_frame = feed.add_packet, feed.add_frame
    _feeds[stream] = feed

    def take_screenshots() -> None:
        while not over.wait(SCREENSHOT_SECONDS):
            if feed.on_still and not device.channels.mirror.running:
                with suppress(DeviceError):  # the loop will meet the same fault, and report it
                    feed.show(device.capture())

    threading.Thread(target=take_screenshots, name="feed", daemon=True).start()
    try:
        yield feed
    finally:
        over.set()
        del _feeds[stream]


def _header(kind: Kind, size: tuple[int, int]) -> bytes:
    return struct.pack(">BHH", kind, *size)
