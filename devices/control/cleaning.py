"""Puts one app and the device's settings in a known state, and the settings back afterwards."""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from devices.android import levels
from devices.control.device import Device
from devices.errors import BadInputError, DeviceError

# Table and name → what a session needs, and Android's default.
SETTINGS = {
    "global window_animation_scale": ("0", "1"),
    "global transition_animation_scale": ("0", "1"),
    "global animator_duration_scale": ("0", "1"),
    "global sysui_demo_allowed": ("1", "0"),
    "system accelerometer_rotation": ("0", "1"),
    "system user_rotation": ("0", "0"),
}
STATUS_BAR = (
    "enter",
    "clock -e hhmm 1200",
    "battery -e level 100 -e plugged false",
    "notifications -e visible false",
)
SHARED_FOLDERS = re.compile(
    r"alarms|android(/(data|media|obb))?|audiobooks|dcim(/camera)?|documents|download|movies"
    r"|music|notifications|pictures(/screenshots)?|podcasts|recordings|ringtones",
    re.IGNORECASE,
)

Settings = dict[str, str | None]


def check_external_path(path: str) -> None:
    """Only something inside shared storage, and no folder that every app keeps things in."""
    inside = re.fullmatch(r"(?:/sdcard|/storage/emulated/0)/+([^/\x00][^\x00]*)", path)
    parts = PurePosixPath(inside[1]).parts if inside else ()
    if not parts or ".." in parts or "*" in path:
        raise BadInputError(f"“{path}” is not a file or folder under /sdcard/, with no .. or *.")
    if SHARED_FOLDERS.fullmatch("/".join(parts)):
        raise BadInputError(f"{path} is shared by all apps. Name the app's own folder in it.")


@contextmanager
def cleaned(
    device: Device,
    package: str,
    apks: Sequence[Path],
    external_paths: Sequence[str],
    journals: Path,
) -> Iterator[list[str]]:
    """Yields what was done, in words."""
    done = _clean_app(device, package, apks, external_paths)
    # If we are killed, the journal lets the next session restore what was there before this one.
    journal = journals / f"{hashlib.sha256(device.identity.encode()).hexdigest()[:32]}.json"
    original = _original_settings(device, journal)
    try:
        _apply(device, {name: wanted for name, (wanted, _) in SETTINGS.items()})
        _command_status_bar(device, STATUS_BAR)
        device.input.press(["HOME"])
        yield [*done, "Turned animations off", "Froze the status bar", "Locked the rotation"]
    finally:
        with suppress(DeviceError):  # the journal stays for when the device is back
            _command_status_bar(device, ["exit"])
            _apply(device, original)
            journal.unlink(missing_ok=True)


def _clean_app(
    device: Device, package: str, apks: Sequence[Path], external_paths: Sequence[str]
) -> list[str]:
    done = []
    if apks:
        device.apps.install(apks)
        done.append(f"Installed {package}")
    device.apps.clear(package)
    done.append(f"Cleared the data and permissions of {package}")
    for path in external_paths:
        check_external_path(path)
        removal = device.link.run("rm", "-rf", path)
        # The oldest `rm -f` fails on a path that is already gone.
        if removal.status and "No such file" not in removal.text:
            raise DeviceError(f"{device.name} would not remove {path}: {removal.text}")
        done.append(f"Removed {path}")
    return done


def _original_settings(device: Device, journal: Path) -> Settings:
    if not journal.exists():
        journal.parent.mkdir(exist_ok=True)
        draft = journal.with_suffix(".draft")
        draft.write_text(json.dumps({name: device.setting(*name.split()) for name in SETTINGS}))
        draft.replace(journal)
    original: Settings = json.loads(journal.read_text())
    return original


def _apply(device: Device, settings: Settings) -> None:
    for name, value in settings.items():
        if value is None and device.api >= levels.SETTINGS_DELETE:
            device.link.run("settings", "delete", *name.split())
        else:
            device.link.run("settings", "put", *name.split(), value or SETTINGS[name][1])


def _command_status_bar(device: Device, commands: Sequence[str]) -> None:
    broadcast = ("am", "broadcast", "-a", "com.android.systemui.demo", "-e", "command")
    device.link.run_all([(*broadcast, *command.split()) for command in commands])
