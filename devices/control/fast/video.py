"""A device's video: passed on as it arrives, and watched for movement."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

import av
import cv2
import numpy as np
from numpy.typing import NDArray

from devices.android.geometry import Rect
from devices.android.scrcpy import Packet
from devices.control.interfaces import Image, Window
from devices.control.pixels import moving_regions

NOISE = 24  # of 255; an encoder goes on sharpening a still picture
SPECK = 4  # cells


class Video:
    """Outlasts the helper that feeds it. A glimpse is a frame in grey, at half its size."""

    def __init__(self) -> None:
        self.on_packet: Callable[[Packet], None] = lambda packet: None
        self.on_frame: Callable[[av.VideoFrame], None] = lambda frame: None
        self.size = 0, 0
        self.frame: av.VideoFrame | None = None
        self.glimpse: Image = np.zeros((1, 1), np.uint8)
        self.changed_at = 0.0
        self._changes: NDArray[np.float64] = np.zeros(
            (1, 1)
        )  # when each cell of the glimpse last changed
        self._decoder: av.VideoCodecContext | None = None
        self._news = threading.Condition()

    def add(self, packet: Packet) -> None:
        self.size = packet.size
        self.on_packet(packet)
        if packet.key:
            self._decoder = av.CodecContext.create("h264", "r")
            self._decoder.thread_count = 1  # each further thread would hold a frame back
            self._decoder.flags |= av.codec.context.Flags.low_delay
        with suppress(av.FFmpegError):  # the next key frame mends the picture
            for frame in self._decoder.decode(av.Packet(packet.data)) if self._decoder else ():
                self._watch(frame)
                self.on_frame(frame)

    def await_change(self, after: float, seconds: float) -> bool:
        with self._news:
            return self._news.wait_for(lambda: self.changed_at > after, max(0, seconds))

    def moved_since(self, moment: float, window: Window) -> list[Rect]:
        if self.changed_at <= moment:
            return []
        return moving_regions((self._changes > moment).astype(np.uint8), window)

    def _watch(self, frame: av.VideoFrame) -> None:
        plane = frame.planes[0]
        grey = np.frombuffer(plane, np.uint8, frame.height * plane.line_size)  # type: ignore[call-overload]
        grey = grey.reshape(frame.height, -1)[:, : frame.width]
        glimpse = np.asarray(cv2.resize(grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
        now = time.monotonic()
        with self._news:
            self.frame = frame
            if glimpse.shape != self.glimpse.shape:
                self._changes = np.full(glimpse.shape, now)
            elif cv2.countNonZero(mask := _differing(self.glimpse, glimpse)) > SPECK:
                self._changes[mask > 0] = now
            else:  # the old glimpse stays, so that a slow fade adds up to a change
                return
            self.glimpse, self.changed_at = glimpse, now
            self._news.notify_all()


def changes_between(before: Image, after: Image, window: Window) -> list[Rect]:
    """Where two glimpses differ, in the screen's own pixels."""
    if before is after:
        return []
    if before.shape != after.shape:
        return [window.geometry.bounds]
    return moving_regions(_differing(before, after), window)


def _differing(one: Image, other: Image) -> Image:
    return np.asarray(cv2.threshold(cv2.absdiff(one, other), NOISE, 1, cv2.THRESH_BINARY)[1])
