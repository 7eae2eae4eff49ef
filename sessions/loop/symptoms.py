"""Signs on the screen that the app has crashed or hung, which can come well before the log's."""

from devices.android.windows import CRASH_DIALOG, HANG_DIALOG
from devices.control.device import Device
from devices.control.interfaces import UNANSWERED, Snapshot
from sessions.log.actions import Action, Launch, PressKey
from sessions.log.conditions import SetPermission


def seems_hung(snapshot: Snapshot, package: str) -> bool:
    return snapshot.hierarchy_problem == UNANSWERED and shows(snapshot, package)


def shows_trouble(snapshot: Snapshot) -> bool:
    return (snapshot.window.focus or "").startswith((CRASH_DIALOG, HANG_DIALOG))


def seems_hurt(
    device: Device, package: str, before: Snapshot, action: Action, after: Snapshot
) -> bool:
    if shows_trouble(after) and after.window.focus != before.window.focus:
        return package in (after.window.focus or "")
    vanished = (isinstance(action, Launch) or shows(before, package)) and not shows(after, package)
    # Back may close an app, and Android kills one that loses a permission.
    excused = isinstance(action, PressKey | SetPermission)
    return vanished and not excused and not device.apps.is_running(package)


def shows(snapshot: Snapshot, package: str) -> bool:
    return (snapshot.window.activity or "").startswith(f"{package}/")
