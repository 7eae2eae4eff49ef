"""Waits for a screen to come to rest, by looking at it rather than by sleeping."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
from msgspec.structs import replace

from devices.android import levels
from devices.android.geometry import Rect
from devices.android.hierarchy import Hierarchy
from devices.control.device import Device
from devices.control.fast.video import changes_between
from devices.control.interfaces import Image, Snapshot, Window
from devices.control.pixels import differing_pixels, digest_of, is_black, moving_regions
from devices.errors import NoHierarchyError

STEADY_SECONDS = 2.5  # then whatever still moves is taken to move for ever
SMALL_STEADY_SECONDS = 0.8  # the same, for something as small as a clock or a spinner
SMALL_SHARE = 0.15
REACTION_SECONDS = 0.15  # for an input to show in the video
QUIET_SECONDS = 0.1
LULL_SECONDS = 0.025  # more than a frame, so that it never comes within an animation
FRAME_GAP_SECONDS = 0.02  # more than one frame, so that two looks cannot share it
RESIZE_SECONDS = 2.0
ROUNDS = 3
NOISE = 8  # of 255
MOVING_MARGIN_DP = 48  # a spinner or a clock strays beyond where a few frames saw it move


class OvertakenError(Exception):
    """The next input came before the screen was at rest."""


def settle(
    device: Device,
    last: Window | None = None,
    acted_at: float = 0.0,
    overtaken: Callable[[], bool] = lambda: False,
    awaited: str = "",
) -> Snapshot:
    """A picture and a hierarchy that belong together, and what would not keep still.

    `awaited` is the digest of a picture that is known to be at rest.
    """
    window = last or device.window()
    if device.channels.mirror.revived():
        snapshot = _settle_by_video(device, window, acted_at, overtaken, awaited)
    else:
        snapshot = _settle_by_screenshots(device, window)
    toast = device.channels.take_toast()
    overlays = device.channels.overlays(snapshot.window.geometry)
    moving = tuple(dict.fromkeys(_whole_widget(region, snapshot) for region in snapshot.moving))
    return replace(snapshot, toast=toast, overlays=overlays, moving=moving)


def has_changed(device: Device, snapshot: Snapshot) -> bool:
    """Whether the screen is not as it was, other than where it was moving."""
    channels, window = device.channels, snapshot.window
    if channels.automator.running and snapshot.hierarchy and is_black(snapshot.image):
        hierarchy, _ = hierarchy_or_problem(device)
        return hierarchy is None or hierarchy.xml != snapshot.hierarchy.xml
    if channels.mirror.running and snapshot.glimpse is not None:
        return bool(
            unforeseen(changes_between(snapshot.glimpse, channels.video.glimpse, window), snapshot)
        )
    return bool(unforeseen(_changes(snapshot.image, device.capture(), window), snapshot))


def unforeseen(changes: list[Rect], snapshot: Snapshot) -> list[Rect]:
    """Leaves out changes to what was already moving, and to the field that has the caret."""
    nodes = snapshot.nodes
    carets = [node.bounds.grown(2) for node in nodes if node.editable and node.focused]
    margin = snapshot.window.geometry.pixels(MOVING_MARGIN_DP)
    restless = [*carets, *(region.grown(margin) for region in snapshot.moving)]
    return [c for c in changes if all(region.intersection(c) != c for region in restless)]


def look(device: Device) -> Snapshot:
    """At once, at rest or not. The three questions are slow, so they are asked together."""
    glimpse = device.channels.video.glimpse if device.channels.mirror.running else None
    with ThreadPoolExecutor(2) as pool:
        image, window = pool.submit(device.capture), pool.submit(device.window)
        hierarchy, problem = hierarchy_or_problem(device)
        taken_at = time.monotonic()
    picture, agreed = reconciled(device, image.result(), window.result())
    snapshot = Snapshot(picture, agreed, hierarchy, problem, glimpse=glimpse, taken_at=taken_at)
    return replace(snapshot, pixel_hash=digest_of(picture))


def _whole_widget(region: Rect, snapshot: Snapshot) -> Rect:
    """A clock's seconds are seen to move, but its minutes will too."""
    nodes = snapshot.nodes
    small = SMALL_SHARE * snapshot.window.geometry.bounds.area
    holders = (n.bounds for n in nodes if not n.children and n.bounds.area < small)
    return next((b for b in holders if b.grown(4).intersection(region) == region), region)


def _settle_by_video(
    device: Device, window: Window, acted_at: float, overtaken: Callable[[], bool], awaited: str
) -> Snapshot:
    video = device.channels.video
    video.await_change(acted_at, acted_at + REACTION_SECONDS - time.monotonic())
    # The first look is taken on the chance that nothing more will move, and so overlaps the wait.
    for rounds_left in reversed(range(ROUNDS + 1)):
        is_early = rounds_left == ROUNDS
        restless = _await_rest(
            device, window, overtaken, LULL_SECONDS if is_early else QUIET_SECONDS
        )
        began = time.monotonic()
        snapshot = look(device)
        window = snapshot.window
        if not (restless or snapshot.pixel_hash == awaited):
            video.await_change(began, video.changed_at + QUIET_SECONDS - time.monotonic())
        moved = video.moved_since(began, window)
        snapshot = replace(snapshot, moving=tuple(restless))
        steady = not (unforeseen(moved, snapshot) or window.in_transition)
        if is_early and not restless and video.changed_at > began:
            steady = False  # one frame of a spinner moves too little to count as a region
        if steady or snapshot.hierarchy is None or not rounds_left or overtaken():
            break
    return snapshot if steady or overtaken() else replace(snapshot, moving=(*restless, *moved))


def _await_rest(
    device: Device, window: Window, overtaken: Callable[[], bool], quiet: float
) -> list[Rect]:
    """Returns what is still moving when our patience ends."""
    video, began = device.channels.video, time.monotonic()
    while not overtaken():
        now = time.monotonic()
        if video.await_change(changed_at := video.changed_at, changed_at + quiet - now):
            time.sleep(FRAME_GAP_SECONDS)
        else:
            return []
        if now - began > SMALL_STEADY_SECONDS:
            moving = video.moved_since(now - SMALL_STEADY_SECONDS / 2, window)
            share = sum(region.area for region in moving) / window.geometry.bounds.area
            if share < SMALL_SHARE or now - began > STEADY_SECONDS:
                return moving
    raise OvertakenError


def _settle_by_screenshots(device: Device, window: Window) -> Snapshot:
    image = device.capture()
    previous: Hierarchy | None = None
    for rounds_left in reversed(range(ROUNDS)):
        image, restless = _steady_frame(device, image, window)
        hierarchy, problem = hierarchy_or_problem(device)
        taken_at, window, latest = time.monotonic(), device.window(), device.capture()
        moved = _changes(image, latest, window)
        image = latest
        # An app that does not answer has had its time; nor need a video be watched twice.
        steady = hierarchy is None or (previous is not None and previous.xml == hierarchy.xml)
        if steady or not (moved or restless or window.in_transition) or not rounds_left:
            break
        previous = hierarchy
    moving = tuple(dict.fromkeys((*restless, *moved)))
    image, window = reconciled(device, image, window)
    return Snapshot(image, window, hierarchy, problem, moving, taken_at=taken_at)


def _steady_frame(device: Device, image: Image, window: Window) -> tuple[Image, list[Rect]]:
    deadline = time.monotonic() + STEADY_SECONDS
    while True:
        time.sleep(FRAME_GAP_SECONDS)
        before, image = image, device.capture()
        moved = _changes(before, image, window)
        if not moved or time.monotonic() > deadline:
            return image, moved


def _changes(before: Image, after: Image, window: Window) -> list[Rect]:
    if before.shape != after.shape:
        return [window.geometry.bounds]
    if cv2.norm(before, after, cv2.NORM_INF) <= NOISE:
        return []
    return moving_regions(differing_pixels(before, after, NOISE), window)


def reconciled(device: Device, image: Image, window: Window) -> tuple[Image, Window]:
    """After a turn or a fold, the picture and the window manager catch up at different times."""
    deadline = time.monotonic() + RESIZE_SECONDS
    while not window.geometry.is_shaped_like((image.shape[1], image.shape[0])):
        if (
            window.geometry.rotation % 2 and device.api < levels.TURNED_SCREENSHOTS
        ):  # its screenshots do not turn
            image = np.ascontiguousarray(np.rot90(image, window.geometry.rotation))
            break
        if time.monotonic() > deadline:
            break
        time.sleep(FRAME_GAP_SECONDS)
        image, window = device.capture(), device.window()
    if image.shape[1::-1] != window.geometry.size:
        image = np.asarray(cv2.resize(image, window.geometry.size, interpolation=cv2.INTER_AREA))
    return image, window


def hierarchy_or_problem(device: Device) -> tuple[Hierarchy | None, str]:
    try:
        return device.channels.dump(), ""
    except NoHierarchyError as error:
        return None, str(error)
