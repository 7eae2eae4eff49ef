"""adb servers: the user's own, which we never stop, and private ones for devices that we start."""

import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from adbutils import AdbError, adb_path

from devices.adb import link
from devices.adb.connection import SilenceError, connected
from devices.adb.link import Link
from devices.errors import DeviceError

TIMEOUT_SECONDS = 15.0
POLL_SECONDS = 0.02
NO_SCANNING = {"ADB_MDNS": "0", "ADB_EMU": "0", "ADB_LOCAL_TRANSPORT_MAX_PORT": "0", "ADB_USB": "0"}


class Server:
    def __init__(self, host: str, port: int) -> None:
        self.address = host, port

    def ask(self, request: str, timeout: float | None = None) -> str:
        with connected(
            self.address, "The adb server", timeout or link.SERVER_SECONDS
        ) as connection:
            connection.request(f"host:{request}")
            return str(connection.read_string_block())

    def is_running(self) -> bool:
        with suppress(DeviceError):
            return bool(self.ask("version"))
        return False

    def states(self) -> dict[str, str]:
        """Each serial's state: `device` when it can be used."""
        rows = (line.partition("\t") for line in self.ask("devices").splitlines())
        return {serial: state for serial, _, state in rows}

    def link(self, serial: str, name: str) -> Link:
        return Link(self.address, serial, name)


class UsersServer(Server):
    """Found as the adb command finds it."""

    def __init__(self) -> None:
        port = os.environ.get("ANDROID_ADB_SERVER_PORT") or "5037"
        if not port.isdecimal() or int(port) > 65535:
            raise DeviceError(f"ANDROID_ADB_SERVER_PORT is “{port}”, which is not a port.")
        super().__init__(os.environ.get("ANDROID_ADB_SERVER_HOST", "127.0.0.1"), int(port))

    def ensure_running(self) -> None:
        try:
            self.ask("version")
        except SilenceError:
            raise  # it is there but stuck, and is not ours to replace
        except DeviceError:
            if self.address[0] not in ("127.0.0.1", "localhost"):
                raise
            with suppress(subprocess.TimeoutExpired):  # the next request will say what is wrong
                subprocess.run(
                    [_adb(), "-P", str(self.address[1]), "start-server"],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    timeout=TIMEOUT_SECONDS,
                )


class PrivateServer(Server):
    """Sees only what it is told to connect to, and never outlives this process."""

    def __init__(self, keys_home: Path) -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            super().__init__(*probe.getsockname())
        keys_home.mkdir(exist_ok=True)
        tether = [sys.executable, "-I", "-S", str(Path(__file__).with_name("tether.py"))]
        self._process = subprocess.Popen(
            [*tether, _adb(), "-L", f"tcp:localhost:{self.address[1]}", "nodaemon", "server"],
            env=os.environ | NO_SCANNING | {"HOME": str(keys_home)},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # Ctrl+C must leave it up while we put devices back in order
        )
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not self.is_running():
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.stop()
                raise DeviceError(f"Tapdeck's adb server ({_adb()}) would not start.")
            time.sleep(POLL_SECONDS)

    def connect(self, address: str) -> None:
        self.disconnect(address)  # or an offline device would be “already connected”
        answer = self.ask(f"connect:{address}", TIMEOUT_SECONDS)
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while self.states().get(address) != "device":
            if not answer.startswith("connected") or time.monotonic() > deadline:
                raise DeviceError(f"Cannot connect to {address}: {answer}.")
            time.sleep(POLL_SECONDS)

    def disconnect(self, address: str) -> None:
        with suppress(DeviceError):
            self.ask(f"disconnect:{address}")

    def stop(self) -> None:
        self._process.communicate()


def _adb() -> str:
    try:
        return str(adb_path())
    except AdbError as error:
        raise DeviceError("adb is not installed. Put Android's platform tools on PATH.") from error
