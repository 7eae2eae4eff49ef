import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parents[2]


def test_the_wheel_holds_the_command_and_everything_that_pages_need(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        names = set(archive.namelist())
        (entry_points,) = (archive.read(n) for n in names if n.endswith("entry_points.txt"))
    assets = [path for folder in ("static", "templates") for path in (ROOT / folder).rglob("*.*")]
    assert {f"farmsite/{path.relative_to(ROOT)}" for path in assets} <= names
    assert "devices/simulator/apps/notes/notes.apk" in names
    assert b"tapdeck = farmsite.cli:main" in entry_points
