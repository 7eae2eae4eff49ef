"""Simulated devices: each a process of its own, reached through a private adb server."""

import hashlib
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from uuid import uuid4

import msgspec

from devices.adb.pool import ServerPool
from devices.control.device import Device
from devices.control.fast.server_file import ServerFile
from devices.control.interfaces import Profile
from devices.errors import DeviceError
from devices.providers.provider import Listing
from devices.simulator.spec import MODEL, PREFIX, Spec, parse_spec

MAX_IDLE = 8


@dataclass
class Instance:
    process: "subprocess.Popen[bytes]"
    users: int = 0
    address: str = ""
    booting: threading.Lock = field(default_factory=threading.Lock)


class Simulated:
    def __init__(
        self, home: Path, pool: ServerPool, declared: Callable[[], dict[str, str]]
    ) -> None:
        self._home = home
        self._process_id = uuid4().hex  # each process has simulators of its own
        self._declared = declared
        self._lock = threading.Lock()
        self._pool = pool
        self._instances: dict[tuple[str, Spec], Instance] = {}  # the least recently used first

    def listings(self) -> list[Listing]:
        return [listing for name in self._declared() if (listing := self.listing(name))]

    def listing(self, name: str) -> Listing | None:
        if (spec := self._spec(name)) is None:
            return None
        profile = Profile(spec.api, spec.width, spec.height, spec.dpi, "en-US")
        identity, running = f"{self._process_id}:{name}"[:255], (name, spec) in self._instances
        return Listing(name, "simulated", MODEL, profile, "", identity, running, shared=True)

    def start(self, name: str) -> None:
        with self.open(name):
            pass

    def clean(self, name: str) -> list[str]:
        self.start(name)
        return []

    def stop(self, name: str) -> None:
        with self._lock:
            for key in [key for key in self._instances if key[0] == name]:
                self._stop(key)

    def health(self, name: str) -> str:
        try:
            self.start(name)
        except DeviceError as error:
            return str(error)
        return ""

    @contextmanager
    def open(self, name: str) -> Iterator[Device]:
        spec = self._spec(name)
        assert spec
        instance = self._take(name, spec)
        try:
            with instance.booting:
                instance.address = instance.address or _address_of(instance, name)
            device = Device(self._pool.link(instance.address, name), placeholder(self._home))
            yield device
        finally:
            with self._lock:
                instance.users -= 1
                idle = [key for key, other in self._instances.items() if not other.users]
                for key in idle[:-MAX_IDLE]:
                    self._stop(key)

    def close(self) -> None:
        with self._lock:
            for key in list(self._instances):
                self._stop(key)

    def _spec(self, name: str) -> Spec | None:
        text = name if name.lower().startswith(PREFIX) else self._declared().get(name)
        return parse_spec(text) if text else None

    def _take(self, name: str, spec: Spec) -> Instance:
        with self._lock:
            instance = self._instances.pop((name, spec), None)
            if instance is None or instance.process.poll() is not None:
                instance = Instance(start_simulator(spec))
            self._instances[name, spec] = instance
            instance.users += 1
            return instance

    def _stop(self, key: tuple[str, Spec]) -> None:
        instance = self._instances.pop(key)
        self._pool.release(instance.address)
        instance.process.communicate()


def placeholder(folder: Path) -> ServerFile:
    """The simulator imitates scrcpy's server, so an empty file will do for it."""
    path = folder / "scrcpy-placeholder"
    path.touch()
    return ServerFile(path, hashlib.sha256().hexdigest())


def start_simulator(spec: Spec) -> "subprocess.Popen[bytes]":
    """It prints its address, and runs until its standard input closes."""
    return subprocess.Popen(
        [sys.executable, "-m", "devices.simulator", msgspec.json.encode(spec).decode()],
        cwd=Path(__file__).parents[2],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
    )


def _address_of(instance: Instance, name: str) -> str:
    assert instance.process.stdout
    line = instance.process.stdout.readline().decode().strip()
    if not line.startswith("127.0.0.1:"):
        raise DeviceError(f"The simulator for {name} would not start. {line}".strip())
    return line
