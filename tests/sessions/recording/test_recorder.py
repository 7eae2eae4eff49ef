import time

import pytest
from django.conf import settings

from devices.errors import BadInputError
from sessions.demo.tours import PACKAGE
from sessions.log import store
from sessions.log.screens import hierarchy_of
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


def test_a_password_is_stored_only_encrypted(channel):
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
    assert [path.name for path in files if b"xj!7" in path.read_bytes()] == []
    assert session.steps.last().record.after.masked


def test_text_that_cannot_be_typed_is_refused_and_makes_no_step():
    with recording("sim:api=19,size=412x892,dpi=160", signed_in=False) as hand:
        hand.tap("email")
        hand.send(messages.Pasted("naïve", 0))
        (notice,) = hand.wait_for(lambda: recorder_of(hand.session.id).notices, "a notice")
        hand.type("ok")
    assert "“ï”" in notice
    assert titles(hand.session)[2:] == ["Type “ok” into the email field"]


def test_a_touch_aimed_before_a_rotation_is_not_sent(channel):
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


def taps(hand, *points, gap=400):
    """With no wait for the screen in between."""
    size = hand.size
    for number, point in enumerate(points):
        for phase, ms in (("down", 0), ("up", 20)):
            hand.send(messages.Pointed(phase, *point, size, 10**9 + number * gap + ms))


def test_each_input_carries_the_size_and_rotation_that_it_was_aimed_at():
    with recording("sim:api=30,size=1080x2220,dpi=420", signed_in=False) as hand:
        hand.tap("email")
        hand.press("BACK")
        hand.press("rotate")
        hand.tap("password")
        assert hand.widget("password").focused
    sent = [row.event for row in store.read(hand.session.id) if row.type == "input_sent"]
    aimed_at = [(e.geometry.size, e.geometry.rotation) for e in (sent[0], sent[-1])]
    assert aimed_at == [((1080, 2220), 0), ((2220, 1080), 1)]


def test_a_tap_that_outruns_the_capture_is_sent_at_once_and_marked_unsure():
    with recording() as hand:
        garden, groceries = (hand.widget(name).bounds for name in ("Garden", "Groceries"))
        taps(hand, (30, garden.top + 20), (30, groceries.top + 20))
    first, second = (step.record for step in hand.session.steps.filter(index__gt=6))
    assert (first.action.target.sure, first.after) == (True, None)
    assert (second.action.target.label, second.action.target.sure) == ("Star", False)
    assert [node.label for node in hierarchy_of(second.after).nodes].count("Remove star") == 2


def test_a_tap_on_a_screen_that_was_never_captured_gets_no_stale_widget():
    with recording() as hand:
        garden, size = hand.widget("Garden").bounds.centre, hand.size
        drawer = hand.widget("Open navigation drawer").bounds.centre
        # The second stroke starts before the first is over as a possible double tap.
        hand.send(*(messages.Pointed(phase, *drawer, size, 0) for phase in ("down", "up")))
        time.sleep(0.2)
        hand.send(*(messages.Pointed(phase, *garden, size, 200) for phase in ("down", "up")))
    touch = hand.session.steps.last().record.action
    assert touch.target is None or not touch.target.sure


def test_a_password_typed_straight_after_tab_is_still_a_secret():
    with recording(signed_in=False) as hand:
        hand.tap("email")
        keys = enumerate(["a", "Tab", "x", "y"])
        hand.send(*(messages.Keyed(p, key, n) for n, key in keys for p in ("down", "up")))
    assert titles(hand.session)[2:] == [
        "Type “a” into the email field",
        "Press Tab",
        "Type the secret “password” into the password field",
    ]
    assert Secrets(hand.session.id).value("password") == "xy"
