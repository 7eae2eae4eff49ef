"""Touches that no widget names."""

import pytest

from sessions.log.conditions import OpenLink
from sessions.recording.messages import Pointed
from tests.support.notes import PHONE, recording, replay, titles

pytestmark = pytest.mark.usefixtures("farm")


def test_a_screen_with_no_hierarchy_is_replayed_by_picture_and_marked_less_sure(plain):
    # On the plain channel the timer gives no widgets.
    with recording(PHONE, signed_in=False) as hand:
        hand.impose(OpenLink("notes://timer"))
        hand.step(*(Pointed(phase, 28, 52, hand.size, 0) for phase in ("down", "up")))
    assert titles(hand.session)[-1] == "Tap (28, 52)"
    step = replay(hand.session, "sim:api=30,size=720x1280,dpi=280").steps.last()
    assert step.record.after.window.activity.endswith("SignInActivity")
    assert 0 < step.record.decision.confidence < 0.9
