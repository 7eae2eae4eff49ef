"""Settles by the widgets alone, for inputs that return once the app has handled them."""

import time
from collections import Counter

from msgspec.structs import replace

from devices.android.hierarchy import Hierarchy
from devices.control.device import Device
from devices.control.interfaces import Snapshot, Window
from devices.control.settling import hierarchy_or_problem, reconciled

STEADY_SECONDS = 1.0
LOADING_SECONDS = 2.0
LONGEST_SECONDS = 6.0
POLL_SECONDS = 0.02
STRIKES = 2  # waits in vain, in a row, after which a sign is taken to be for ever


class Glancer:
    """Remembers where waiting is in vain."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._strikes: Counter[object] = Counter()

    def glance(self, last: Snapshot) -> Snapshot:
        """It keeps the last picture, whatever the screen shows now."""
        deadlines: dict[object, float] = {}
        limit = time.monotonic() + LONGEST_SECONDS
        hierarchy, problem = hierarchy_or_problem(self._device)
        while True:
            window, earlier = self._device.window(), hierarchy
            if earlier is None:  # an app that does not answer has had its time
                break
            hierarchy, problem = hierarchy_or_problem(self._device)
            unrest, now = _unrest(window, earlier, hierarchy), time.monotonic()
            for sign, patience in unrest.items():
                deadlines.setdefault(sign, now + patience * (self._strikes[sign] < STRIKES))
            if now > limit or all(now >= deadlines[sign] for sign in unrest):
                for sign in deadlines:
                    self._strikes[sign] = self._strikes[sign] + 1 if sign in unrest else 0
                break
            time.sleep(POLL_SECONDS)
        overlays = self._device.channels.overlays(window.geometry)
        snapshot = Snapshot(last.image, window, hierarchy, problem, overlays=overlays)
        return replace(snapshot, taken_at=time.monotonic(), is_pictured=False)

    def photograph(self, snapshot: Snapshot) -> Snapshot:
        image, window = reconciled(self._device, self._device.capture(), snapshot.window)
        return replace(snapshot, image=image, window=window, is_pictured=True)


def _unrest(window: Window, earlier: Hierarchy, hierarchy: Hierarchy | None) -> dict[object, float]:
    """Each sign that the screen is not ready, with the seconds that it deserves."""
    nodes = hierarchy.nodes if hierarchy else []
    # An app may have only one activity, so its screens are told apart by their widgets too.
    screen = window.activity, frozenset(node.resource_id or node.class_name for node in nodes)
    signs: dict[object, float] = {}
    if any(node.class_name.endswith("ProgressBar") for node in nodes):
        signs[screen, "loading"] = LOADING_SECONDS
    if window.focus is None or window.in_transition:  # between two activities
        signs[screen, "unfocused"] = LOADING_SECONDS
    if hierarchy is not earlier and [n.bounds for n in nodes] != [n.bounds for n in earlier.nodes]:
        signs[screen, "moving"] = STEADY_SECONDS
    return signs
