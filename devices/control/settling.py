"""Waits for a screen to come to rest, by looking at it rather than by sleeping."""

import time

import cv2

from devices.android.geometry import Rect
from devices.android.hierarchy import Hierarchy
from devices.control.device import Device
from devices.control.interfaces import Image, Snapshot, Window
from devices.control.pixels import blank_out, differing_pixels, regions_of
from devices.errors import NoHierarchyError

STEADY_SECONDS = 2.5  # then whatever still moves is taken to move for ever
FRAME_GAP_SECONDS = 0.02  # more than one frame, so that two looks cannot share it
ROUNDS = 3
NOISE = 8  # of 255
CELL = 8  # pixels; changes this close together are one region
CARET_DP = (4, 64)


def settle(device: Device) -> Snapshot:
    """A picture and a hierarchy that belong together, and what would not keep still."""
    image, window = device.screen.capture(), device.window()
    previous: Hierarchy | None = None
    for rounds_left in reversed(range(ROUNDS)):
        image, restless = _steady_frame(device, image, window)
        hierarchy, problem = _hierarchy(device)
        window, latest = device.window(), device.screen.capture()
        moved = changed_regions(image, latest, window)
        image = latest
        # An app that does not answer has had its time; nor need a video be watched twice.
        steady = hierarchy is None or (previous is not None and previous.xml == hierarchy.xml)
        if steady or not (moved or restless or window.in_transition) or not rounds_left:
            break
        previous = hierarchy
    moving = (*restless, *moved) if restless or moved else ()
    return Snapshot(image, window, hierarchy, problem, tuple(dict.fromkeys(moving)))


def changed_regions(before: Image, after: Image, window: Window) -> list[Rect]:
    """Leaves out the system bars, and a blinking caret."""
    height, width = after.shape[:2]
    if before.shape != after.shape:
        return [Rect(0, 0, width, height)]
    if cv2.norm(before, after, cv2.NORM_INF) <= NOISE:
        return []
    mask = differing_pixels(before, after, NOISE)
    for bar in window.system_bars:
        blank_out(mask, bar)
    narrow, short = map(window.geometry.pixels, CARET_DP)
    return [r for r in regions_of(mask, CELL) if r.width > narrow or r.height > short]


def _steady_frame(device: Device, image: Image, window: Window) -> tuple[Image, list[Rect]]:
    deadline = time.monotonic() + STEADY_SECONDS
    while True:
        time.sleep(FRAME_GAP_SECONDS)
        before, image = image, device.screen.capture()
        moved = changed_regions(before, image, window)
        if not moved or time.monotonic() > deadline:
            return image, moved


def _hierarchy(device: Device) -> tuple[Hierarchy | None, str]:
    try:
        return device.hierarchy.dump(), ""
    except NoHierarchyError as error:
        return None, str(error)
