import pytest
from django.conf import settings

from devices.errors import BadInputError
from sessions.demo.tours import PACKAGE
from sessions.log import store
from sessions.recording import messages
from sessions.recording.recorder import recorder_of
from sessions.recording.starting import start_recording
from sessions.secrets import Secrets
from tests.support.notes import PHONE, recording, titles

pytestmark = pytest.mark.usefixtures("farm")


def test_every_input_is_stored_with_its_action():
    with recording(signed_in=False) as hand:
        hand.tap("email")
        hand.type("a%s 'b")
        assert hand.widget("a%s 'b").focused
    tap, typing = (step.record for step in hand.session.steps.all()[1:])
    assert [pointer.phase for pointer in tap.inputs] == ["down", "up"]
    assert "".join(key.key for key in typing.inputs if key.phase == "down") == "a%s 'b"
    assert hand.session.app.apks, "the installed app was not pulled"


def test_a_password_is_stored_nowhere_but_among_the_secrets():
    with recording(signed_in=False) as hand:
        hand.tap("password")
        hand.type("zq9")
        hand.send(messages.Pasted("xj!7", 10**9))
        hand.wait_for(lambda: hand.widget("password").text == "•" * 7, "the rest of it")
    session = hand.session
    assert titles(session)[2:] == ["Type the secret “password” into the password field"]
    assert Secrets(session.id).value("password") == "zq9xj!7"
    assert not [row for row in store.read(session.id) if row.payload.get("input", {}).get("key")]
    files = [path for path in settings.TAPDECK_HOME.rglob("*") if path.is_file()]
    assert [path.parent.name for path in files if b"xj!7" in path.read_bytes()] == ["secrets"]
    assert session.steps.last().record.after.masked


def test_text_that_cannot_be_typed_is_refused_and_makes_no_step():
    with recording("sim:api=19,size=412x892,dpi=160", signed_in=False) as hand:
        hand.tap("email")
        hand.send(messages.Pasted("naïve", 0))
        (notice,) = hand.wait_for(lambda: recorder_of(hand.session.id).notices, "a notice")
        hand.type("ok")
    assert "“ï”" in notice
    assert titles(hand.session)[2:] == ["Type “ok” into the email field"]


def test_a_touch_aimed_before_a_rotation_is_not_sent():
    with recording(signed_in=False) as hand:
        upright = hand.size
        hand.press("rotate")
        hand.send(*(messages.Pointed(phase, 9, 99, upright, 0) for phase in ("down", "up")))
        hand.wait_for(lambda: recorder_of(hand.session.id).notices, "a notice")
    assert titles(hand.session)[1:] == ["Rotate to 90°"]


def test_a_name_is_not_taken_twice():
    with recording(signed_in=False) as hand:
        hand.widget("email")
    with pytest.raises(BadInputError, match="already a session"):
        start_recording(name=hand.session.name.upper(), device=PHONE, actor="", package=PACKAGE)
