import signal
import socket
import subprocess
import sys
import threading
import time

import pytest

from devices.adb.servers import PrivateServer, Server
from devices.control.device import Device
from devices.errors import DeviceError
from devices.providers.attached import Attached
from devices.providers.simulated import start_simulator
from devices.simulator.spec import Spec


@pytest.fixture
def server(tmp_path):
    server = PrivateServer(tmp_path)
    yield server
    server.stop()


@pytest.fixture(params=[19, 34])
def phone(request, server):
    with start_simulator(Spec(api=request.param, width=400, height=800, dpi=160)) as process:
        address = process.stdout.readline().decode().strip()
        server.connect(address)
        yield process, Device(server.link(address, "phone")), address
        process.kill()


def test_a_disconnect_is_an_error_and_not_empty_output(phone):
    process, device, _ = phone
    threading.Timer(0.3, process.kill).start()
    with pytest.raises(DeviceError, match="phone"):
        device.link.run("logcat")
    with pytest.raises(DeviceError, match="phone"):
        device.screen.capture()


def test_a_frozen_device_times_out(phone):
    process, device, _ = phone
    process.send_signal(signal.SIGSTOP)
    with pytest.raises(DeviceError, match=r"did not answer within 0\.3 seconds"):
        device.link.run("echo", timeout=0.3)


def test_attached_devices_are_listed_and_an_offline_one_is_explained(phone, server, monkeypatch):
    process, device, address = phone
    monkeypatch.setenv("ANDROID_ADB_SERVER_PORT", str(server.address[1]))
    assert [(d.name, d.profile) for d in Attached().listings()] == [(address, device.profile)]
    process.kill()
    while server.states()[address] == "device":
        time.sleep(0.05)
    with pytest.raises(DeviceError, match="is offline"):
        Attached().check(address)


def test_a_dead_server_is_not_replaced_behind_our_back(monkeypatch):
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: pytest.fail("adb was started"))
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        assert not Server(*unused.getsockname()).is_running()


def test_a_private_server_dies_with_a_killed_owner(tmp_path):
    code = (
        "import sys, pathlib; from devices.adb.servers import PrivateServer;"
        "s = PrivateServer(pathlib.Path(sys.argv[1])); print(s.address[1], flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code, tmp_path], **pipes) as owner:
        server = Server("127.0.0.1", int(owner.stdout.readline()))
        assert server.is_running()
        owner.kill()
    assert any(not server.is_running() or time.sleep(0.1) for _ in range(100))
