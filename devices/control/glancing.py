"""Settles by the widgets alone, for inputs that return once the app has handled them."""

import time

from msgspec.structs import replace

from devices.android.hierarchy import Hierarchy
from devices.control.device import Device
from devices.control.interfaces import Snapshot, Window
from devices.control.settling import hierarchy_or_problem, reconciled

STEADY_SECONDS = 1.0
LOADING_SECONDS = 2.0
POLL_SECONDS = 0.02


class Glancer:
    """Remembers where waiting was in vain, and does not wait there again."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._endless: set[object] = set()

    def glance(self, last: Snapshot) -> Snapshot:
        """It keeps the last picture, whatever the screen shows now."""
        began = time.monotonic()
        hierarchy, problem = hierarchy_or_problem(self._device)
        while True:
            window, earlier = self._device.window(), hierarchy
            if earlier is None:  # an app that does not answer has had its time
                break
            hierarchy, problem = hierarchy_or_problem(self._device)
            unrest = dict(_unrest(window, earlier, hierarchy))
            waited = time.monotonic() - began
            self._endless.update(sign for sign, patience in unrest.items() if waited > patience)
            if unrest.keys() <= self._endless:
                break
            time.sleep(POLL_SECONDS)
        return Snapshot(
            last.image, window, hierarchy, problem, taken_at=time.monotonic(), is_pictured=False
        )

    def photograph(self, snapshot: Snapshot) -> Snapshot:
        image, window = reconciled(self._device, self._device.capture(), snapshot.window)
        return replace(snapshot, image=image, window=window, is_pictured=True)


def _unrest(
    window: Window, earlier: Hierarchy, hierarchy: Hierarchy | None
) -> list[tuple[object, float]]:
    """Each sign that the screen is not ready, with the seconds that it deserves."""
    nodes = hierarchy.nodes if hierarchy else []
    signs: list[tuple[object, float]] = [
        ((window.activity, node.resource_id), LOADING_SECONDS)
        for node in nodes
        if node.class_name.endswith("ProgressBar")
    ]
    if window.focus is None or window.in_transition:  # between two activities
        signs.append(((window.activity, "no focus"), LOADING_SECONDS))
    if hierarchy is not earlier and [n.bounds for n in nodes] != [n.bounds for n in earlier.nodes]:
        signs.append(((window.activity, "moving"), STEADY_SECONDS))
    return signs
