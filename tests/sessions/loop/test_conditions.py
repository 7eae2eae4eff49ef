import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from devices.control.conditions import Conditions
from devices.control.journal import Journal
from devices.errors import UnsupportedInputError
from sessions.log import blobs
from sessions.log.conditions import (
    Background,
    KillProcess,
    OpenLink,
    ScaleFont,
    SetPermission,
    Switch,
)
from sessions.recording.messages import Imposed
from sessions.recording.recorder import recorder_of
from tests.support.notes import findings, recording, replay, titles
from tests.support.people import person

pytestmark = pytest.mark.usefixtures("farm")


def test_conditions_are_steps_that_replay_and_are_undone(attached, client):
    client.force_login(person("tester"))
    photo = SimpleUploadedFile("it's me; ok.png", b"pixels")
    with recording(attached.serial) as hand:
        hand.impose(Switch("airplane", True))
        hand.widget("Notes (offline)")
        hand.impose(Switch("wifi", False))
        hand.impose(Switch("dark", True))
        assert hand.screen.image.mean() < 100
        hand.impose(ScaleFont(1.3))
        hand.impose(SetPermission("android.permission.WRITE_EXTERNAL_STORAGE", True))
        hand.tap("More options")
        hand.tap("Export all")
        url = f"/sessions/{hand.session.id}/record/file/"
        hand.awaiting_step(lambda: client.post(url, {"file": photo}))
        hand.impose(OpenLink("notes://settings"))
        hand.impose(Background(0))
        hand.widget("Show previews")
        hand.impose(KillProcess())
        hand.widget("Groceries")
    other = "sim:api=36,size=412x892,dpi=160"
    assert_put_back(attached.device())
    replayed, again = replay(hand.session, other, attached.serial)
    assert not findings(replayed) and not findings(again)
    assert_put_back(attached.device())
    steps = {step.title: step.record for step in replayed.steps.all()}
    assert steps["Tap “Export all”"].toasts == ["Exported 40 notes"]
    pushed = steps["Add the file Pictures/it's me; ok.png"]
    assert b"Scanning file:///sdcard/Pictures/it%27s" in b"".join(map(blobs.get, pushed.logs))
    assert steps["Kill the app in the background, and return"].lifecycle == [
        "SettingsActivity paused",
        "Process org.tapdeck.notes died",
        "Process org.tapdeck.notes started",
        "MainActivity resumed",
    ]
    assert steps["Launch org.tapdeck.notes"].vitals.battery_percent == 87


def assert_put_back(device):
    radios = [device.setting("global", name) for name in ("airplane_mode_on", "wifi_on")]
    assert (radios, device.profile.dark, device.profile.font_scale) == (["0", "1"], False, 1)
    assert device.link.run("ls", "/sdcard/Pictures").status


def test_what_a_device_cannot_do_is_explained_and_makes_no_step():
    impossible = {
        Switch("dark", True): "needs API 29",
        Switch("airplane", True): "needs API 28",
        OpenLink("notes://nowhere"): "no activity that opens",
        SetPermission("android.permission.CAMERA", True): "has not requested",
    }
    with recording("sim:api=26,size=412x892,dpi=160", signed_in=False) as hand:
        hand.widget("email")
        hand.send(*map(Imposed, impossible))
        notices = recorder_of(hand.session.id).notices
    assert all(map(str.__contains__, notices, impossible.values()))
    assert (len(notices), len(titles(hand.session))) == (4, 1)


def test_the_radios_of_a_device_on_the_network_stay_on(attached, tmp_path):
    device = attached.device()
    device.link = attached.server.link("phone.example:5555", "phone")
    with pytest.raises(UnsupportedInputError, match="could cut off"):
        Conditions(device, Journal(device, tmp_path)).switch("wifi", on=False)
