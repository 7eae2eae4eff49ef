from pathlib import Path

from devices.simulator.apps import notes

APKS = Path(notes.__file__).parent


def phone(api):
    return f"sim:api={api},size=412x892,dpi=160"


def test_the_demos_crash_shrinks_to_its_three_actions_and_the_way_there(demo):
    found = demo.json("minimize", "notes-crash", "--on", phone(34), "--on", phone(35))
    assert (found["steps"], found["minimal"]) == (8, True)
    assert "6. Tap “Remind me”\n7. Tap “At the exact time”\n8. Tap “Save”" in found["instructions"]
    assert "3. Type the secret “password”" in found["instructions"]
    # Which also shows that it replays, with its own copy of the secret.
    on = [option for api in (30, 33, 34) for option in ("--on", phone(api))]
    assert demo.json("bisect", found["session"], *on, expect=1)["first_bad"] == phone(34)


def test_bisecting_builds(demo, tmp_path):
    session = demo.python("""
import json
from sessions.log.conditions import OpenLink
from tests.support.notes import recording
with recording(signed_in=False) as hand:
    hand.impose(OpenLink("notes://guest"))
    for name in ("Open navigation drawer", "Statistics", "Share totals"):
        hand.tap(name)
print(json.dumps(hand.session.name))
""")
    old, new = str(APKS / "notes.apk"), f"{APKS}/./notes-2.apk"
    builds = ["bisect", session, "--on", phone(30), "--apk", old, "--apk", new]
    assert demo.json(*builds, expect=1)["first_bad"] == new
    assert "not both" in demo.run(*builds, "--on", phone(31), expect=2).stderr
    assert "absent.apk" in demo.run(*builds, "--apk", tmp_path / "absent.apk", expect=2).stderr
