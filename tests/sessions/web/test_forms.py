import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from devices.adb.servers import PrivateServer
from devices.catalogue import Catalogue
from devices.providers.simulated import start_simulator
from devices.simulator.apps.notes.app import APK, PACKAGE
from devices.simulator.spec import Spec
from sessions.demo.hand import Hand
from sessions.models import Session
from tests.support.notes import PHONE


@pytest.fixture
def attached(farm, tmp_path, monkeypatch):
    """A phone on what Tapdeck takes for the user's own adb server."""
    server = PrivateServer(tmp_path)
    with start_simulator(Spec(width=412, height=892, dpi=160)) as process:
        server.connect(serial := process.stdout.readline().decode().strip())
        monkeypatch.setenv("ANDROID_ADB_SERVER_PORT", str(server.address[1]))
        monkeypatch.delenv("TAPDECK_ATTACHED")
        catalogue = Catalogue(tmp_path)
        monkeypatch.setattr(farm, "catalogue", lambda: catalogue)
        yield serial
    server.stop()


def finish_latest():
    hand = Hand(Session.objects.first())
    hand.widget("email")
    return hand.finish()


def test_an_uploaded_apk_is_recorded_and_a_broken_one_is_explained(farm, admin_client):
    farm.catalogue().file.write_text(f'[simulated]\nphone = "{PHONE}"')

    def upload(content):
        apk = SimpleUploadedFile("notes.apk", content)
        return admin_client.post("/record/", {"device": "phone", "apks": [apk]})

    assert "notes.apk is not an APK" in upload(APK.read_bytes()[:900]).text
    assert upload(APK.read_bytes()).status_code == 302
    assert f"Installed {PACKAGE}" in finish_latest().cleaning


def test_it_asks_once_before_wiping_an_attached_phone(attached, admin_client):
    form = {"device": attached, "package": PACKAGE}
    assert f"wipes the data of {PACKAGE}" in admin_client.post("/record/", form).text
    assert not Session.objects.exists()
    for consent in ({"wipe": "on"}, {}):
        assert admin_client.post("/record/", form | consent).status_code == 302
        finish_latest()


def test_a_broken_devices_file_is_named(farm, admin_client):
    farm.catalogue().file.write_text("[simulated")
    assert "devices.toml is not a valid devices file" in admin_client.get("/devices/").text
