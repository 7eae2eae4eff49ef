"""The wheel, unpacked outside the checkout and run with this environment's libraries."""

import os
import re
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest
import requests
from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parents[2]
COMMAND = """
from importlib.metadata import distribution
raise SystemExit(distribution("tapdeck").entry_points["tapdeck"].load()())
"""

pytestmark = pytest.mark.xdist_group("wheel")


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(folder), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder / "installed")
    return folder / "installed"


def files(folder):
    found = (path for path in folder.rglob("[!.]*") if "__pycache__" not in path.parts)
    return {path.relative_to(folder) for path in found if path.is_file()}


def test_it_lacks_no_file(installed):
    for package in ("devices", "sessions", "farmsite"):
        assert files(ROOT / package) <= files(installed / package)
    for assets in ("static", "templates"):
        assert files(ROOT / assets) == files(installed / "farmsite" / assets)


def test_its_command_serves_pages_and_every_static_file(installed, tmp_path):
    libraries = {sysconfig.get_path(kind) for kind in ("purelib", "platlib")}
    env = {
        "PATH": os.environ["PATH"],
        "PYTHONPATH": os.pathsep.join([str(installed), *libraries]),
        "TAPDECK_HOME": str(tmp_path),
        "TAPDECK_ATTACHED": "0",
    }
    # -S leaves out the path file through which this environment finds the checkout.
    command = [sys.executable, "-S", "-c", COMMAND, "serve", "--port", "0"]
    with (
        subprocess.Popen(command, cwd=tmp_path, env=env, stdout=subprocess.PIPE) as server,
        requests.Session() as http,
    ):
        try:
            link = next(line for line in server.stdout if b"http" in line).decode().strip()
            page, site = http.get(link).text, link.partition("/sign-in/")[0]
            assert "Record a session" in page
            named = re.findall(r'"(/static/[^"#]+)', page)
            assert {http.get(site + path).status_code for path in named} == {200}
            for file in files(ROOT / "static"):
                served = http.get(f"{site}/static/{file.as_posix()}")
                assert served.content == (ROOT / "static" / file).read_bytes(), file
        finally:
            server.terminate()
