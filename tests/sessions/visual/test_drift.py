import pytest

from devices.android.geometry import Point, Rect
from devices.android.hierarchy import parse_hierarchy
from sessions.visual.comparison import compare
from sessions.visual.drift import Drift
from tests.sessions.visual.test_widgets import laid_out, text
from tests.support.screens import node, screen

LIST = Rect(0, 100, 400, 800)


def scrolled(by, title="Notes", seventh="Row 7", title_left=0):
    tops = {number: LIST.top + 60 * number - by for number in range(30)}
    rows = (
        text(top, seventh if number == 7 else f"Row {number}", "row")
        for number, top in tops.items()
        if LIST.top <= top <= LIST.bottom - 40
    )
    heading = text(20, title, "title", left=title_left)
    return laid_out(heading, node("ListView", LIST, *rows, id="list", scrollable=True))


def following(before, after, swipe=LIST.centre):
    drift = Drift()
    drift.note_swipe(before.hierarchy, swipe)
    drift.follow(before.hierarchy, after.hierarchy)
    return drift


def findings(before, after, **options):
    adrift = following(before, after, **options).areas
    return [region.description for region in compare(before, after, adrift=adrift).regions]


@pytest.mark.parametrize("by", [302, 277, 450])
def test_a_swiped_list_may_rest_elsewhere(by):
    assert findings(scrolled(300), scrolled(by)) == []


def test_its_rows_and_the_pixels_around_it_still_count():
    assert findings(scrolled(300), scrolled(310, seventh="Oops")) == ["“Row 7” now says “Oops”."]
    assert findings(scrolled(300), scrolled(310, title_left=5)) == ["“Notes” looks different."]


def test_a_list_that_was_not_swiped_or_did_not_scroll_has_changed():
    assert findings(scrolled(300), scrolled(310), swipe=Point(200, 50))
    assert findings(scrolled(300), scrolled(0))


def test_it_stays_adrift_behind_a_menu_and_not_on_another_screen():
    def menu(rotation):
        window = node("FrameLayout", (100, 300, 300, 400), text(300, "Delete"))
        return parse_hierarchy(f'<hierarchy rotation="{rotation}">{window}</hierarchy>')

    for later, areas in ((menu(0), (LIST,)), (menu(1), ()), (screen(text(0, "Help")), ())):
        drift = following(scrolled(300), scrolled(310))
        drift.follow(later, later)
        assert drift.areas == areas
