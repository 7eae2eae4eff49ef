"""Simulated phones on an adb server of the test's own, which the test may pull or freeze."""

import os
import signal
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from subprocess import Popen

from devices.adb.servers import PrivateServer
from devices.control.device import Device
from devices.providers.simulated import placeholder, start_simulator
from devices.simulator.spec import Spec


@dataclass
class Bench:
    server: PrivateServer
    process: Popen
    serial: str
    folder: Path

    def device(self):
        return Device(self.server.link(self.serial, "phone"), placeholder(self.folder))

    @contextmanager
    def frozen_server(self):
        group = os.getpgid(self.server.pid)
        os.killpg(group, signal.SIGSTOP)
        try:
            yield
        finally:
            os.killpg(group, signal.SIGCONT)


@contextmanager
def bench(folder, **spec):
    server = PrivateServer(folder)
    server.start()
    with start_simulator(Spec(**{"width": 412, "height": 892, "dpi": 160} | spec)) as process:
        try:
            server.connect(serial := process.stdout.readline().decode().strip())
            yield Bench(server, process, serial, folder)
        finally:
            process.kill()
            server.stop()
