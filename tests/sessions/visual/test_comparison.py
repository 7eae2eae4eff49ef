import cv2
import numpy as np

from devices.android.geometry import Rect
from sessions.visual.comparison import compare
from sessions.visual.screen import Screen
from tests.support.screens import node, rows, screen


def picture(text, size=(400, 800), paper=255):
    image = np.full((size[1], size[0], 3), paper, np.uint8)
    return cv2.putText(
        image, text, (20, 100), cv2.FONT_HERSHEY_SIMPLEX, 1, (0, 0, 0), 2, cv2.LINE_AA
    )


def laid_out(*children, size=(400, 800)):
    return Screen(picture("", size), screen(*children, size=size), 160)


def test_one_changed_digit_is_found_and_a_mask_hides_it():
    (region,) = compare(Screen(picture("Total 18")), Screen(picture("Total 13"))).regions
    assert region.bounds.width < 40
    masked = Screen(picture("Total 13"), masks=(Rect(0, 50, 400, 150),))
    assert compare(Screen(picture("Total 18")), masked).verdict == "same"


def test_codec_noise_is_no_change_but_a_faint_tint_is():
    lossy = cv2.imdecode(cv2.imencode(".jpg", picture("Total"))[1], cv2.IMREAD_COLOR)
    assert compare(Screen(picture("Total")), Screen(lossy)).verdict == "same"
    assert (
        compare(Screen(picture("Total")), Screen(picture("Total", paper=243))).verdict
        == "different"
    )


def test_a_black_screen_cannot_be_judged():
    black = Screen(picture("", paper=0))
    assert compare(black, black).verdict == "incomparable"


def test_fewer_rows_on_a_smaller_screen_are_no_fault():
    tall, short = laid_out(rows("a", "b", "c")), laid_out(rows("a", "b"), size=(400, 600))
    assert compare(tall, short).verdict == "same"


def test_other_profiles_are_compared_in_words():
    def text(top, id, words):
        return node("TextView", (0, top, 300, top + 40), id=id, text=words)

    before = laid_out(text(200, "total", "5 items"), text(300, "help", "Help"))
    after = laid_out(text(220, "total", "4 items"), text(320, "ad", "Buy"), size=(320, 600))
    assert [region.description for region in compare(before, after).regions] == [
        "“5 items” now says “4 items”.",
        "“Help” is missing.",
        "“Buy” is new.",
    ]
