import pytest

from devices.android.geometry import Geometry
from sessions.recording.gestures import GestureReader
from sessions.recording.messages import Keyed, Pasted, Pointed, Wheeled

SIZE = 400, 800


def actions(*messages):
    reader = GestureReader()
    drafts = [d for message in messages for d in reader.feed(message, Geometry(*SIZE, 160))]
    return [move.action for move, _ in drafts + reader.flush()]


def stroke(*points):
    phases = ["down", *["move"] * (len(points) - 2), "up"]
    return [Pointed(phase, x, y, SIZE, t) for phase, (x, y, t) in zip(phases, points, strict=True)]


def keys(*names):
    return [Keyed(phase, name, 50 * n) for n, name in enumerate(names) for phase in ("down", "up")]


@pytest.mark.parametrize(
    ("messages", "gestures"),
    [
        (stroke((50, 50, 0), (54, 52, 80)), ["tap"]),
        (stroke((50, 50, 0), (50, 50, 600)), ["long_press"]),
        (stroke((50, 50, 0), (50, 90, 40), (50, 300, 900)), ["swipe"]),
        (stroke((50, 50, 0), (51, 50, 550), (50, 90, 600), (50, 300, 900)), ["drag"]),
        (stroke((50, 50, 0), (50, 50, 50)) + stroke((52, 50, 150), (52, 50, 200)), ["double_tap"]),
        (stroke((50, 50, 0), (50, 50, 50)) + stroke((50, 50, 500), (50, 50, 550)), ["tap", "tap"]),
        (
            stroke((50, 50, 0), (50, 50, 50)) + stroke((150, 50, 150), (150, 50, 200)),
            ["tap", "tap"],
        ),
        ([Wheeled(200, 600, 0, 60, SIZE, t) for t in (0, 50, 100)], ["scroll"]),
        ([Pointed("down", 5, 5, SIZE, 0), Pointed("cancel", 5, 5, SIZE, 9)], []),
    ],
)
def test_pointers_amount_to_gestures(messages, gestures):
    assert [action.gesture for action in actions(*messages)] == gestures


def test_typing_is_one_action_with_its_corrections():
    typed = actions(
        *keys("h", "x", "Backspace", "Shift", "i"), Pasted(" there", 300), *keys("Enter")
    )
    assert list(map(str, typed)) == ["Type “hi there”", "Press Enter"]
