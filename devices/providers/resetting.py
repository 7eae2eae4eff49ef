"""Runs the command that the devices file gives for resetting an attached device."""

import os
import signal
import subprocess
import tempfile
from pathlib import Path
from typing import IO

from devices.declarations import AttachedDevice
from devices.errors import DeviceError

TAIL_BYTES = 300


def run_reset(name: str, declared: AttachedDevice, folder: Path) -> None:
    assert declared.reset
    subject = f"The reset command of {name}"
    with tempfile.TemporaryFile() as output:  # a daemon that it starts would hold a pipe open
        try:
            process = subprocess.Popen(
                declared.reset,
                shell=isinstance(declared.reset, str),
                cwd=folder,
                env=os.environ | {"ANDROID_SERIAL": declared.serial or declared.address},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            raise DeviceError(f"{subject} cannot be run: {error}.") from error
        try:
            status = process.wait(declared.reset_timeout)
        except subprocess.TimeoutExpired as error:
            late = f"did not finish within its reset_timeout of {declared.reset_timeout:g} seconds"
            raise DeviceError(f"{subject} {late}.{_last_words(output)}") from error
        finally:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        if status:
            raise DeviceError(f"{subject} failed with status {status}.{_last_words(output)}")


def _last_words(output: IO[bytes]) -> str:
    output.seek(max(0, output.seek(0, os.SEEK_END) - TAIL_BYTES))
    words = " ".join(output.read().decode(errors="replace").split())
    return f" It said: {''.join(filter(str.isprintable, words))}" if words else ""
