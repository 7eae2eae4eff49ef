"""Fetches what a device keeps about a crash. What it will not give is noted as missing."""

import tempfile
from collections.abc import Collection
from pathlib import Path
from typing import Literal

from devices.android.crashes import Crash
from devices.control import evidence
from devices.control.device import Device
from devices.errors import DeviceError
from sessions.log import blobs
from sessions.log.events import EvidenceSought
from sessions.log.redaction import masked_text


def full_dump(device: Device, step: int, crash: Crash, secrets: Collection[str]) -> EvidenceSought:
    kind: Literal["tombstone", "thread dump"] = (
        "tombstone" if crash.kind == "native" else "thread dump"
    )
    try:
        if text := evidence.full_dump(device.link, crash):
            return EvidenceSought(step, kind, blobs.put(masked_text(text, secrets).encode()))
    except DeviceError as error:
        return EvidenceSought(step, kind, None, problem=str(error))
    return EvidenceSought(step, kind, None, problem="The device wrote none that adb may read.")


def bug_report(device: Device, step: int) -> EvidenceSought:
    with tempfile.TemporaryDirectory(prefix="tapdeck-") as folder:
        try:
            with (path := Path(folder, "report")).open("wb") as file:
                suffix = evidence.take_bug_report(device.link, device.api, file)
        except DeviceError as error:
            return EvidenceSought(step, "bug report", None, problem=str(error))
        return EvidenceSought(step, "bug report", blobs.put_file(path), suffix)
