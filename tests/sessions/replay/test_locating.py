import tracemalloc
from collections import Counter

import cv2
import numpy as np
import pytest

from devices.android.geometry import Point
from devices.android.hierarchy import parse_hierarchy
from farmsite.commands.inputs import read_hierarchy
from farmsite.commands.locate import answer_for
from sessions.replay.locating import is_surface, locate, locate_picture, touched_widget
from tests.benchmarks import locating as benchmark
from tests.support.screens import node, rows, screen

VIEW = "android.view.View"


def location(source, x, y, target, images=None):
    return locate(source, source.widget_at(Point(x, y)), target, images)


def found(source, x, y, target, images=None):
    located = location(source, x, y, target, images).node
    return located and located.bounds.centre


def button(left, top, text="", kind="Button", **attributes):
    return node(kind, (left, top, left + 100, top + 60), text=text, clickable=True, **attributes)


def icon(left, top=0, **attributes):
    return button(left, top, kind="ImageButton", **attributes)


def text(left, top, words, **attributes):
    return node("TextView", (left, top, left + 200, top + 60), text=words, **attributes)


def field(top, holds, **attributes):
    return node("EditText", (200, top, 400, top + 60), text=holds, clickable=True, **attributes)


def menu(*titles, left=200):
    items = (
        node(
            "LinearLayout",
            (left, 60 * n, left + 200, 60 * n + 60),
            text(left, 60 * n, title, id="title"),
            clickable=True,
        )
        for n, title in enumerate(titles)
    )
    return node("ListView", (left, 0, left + 200, 60 * len(titles)), *items)


def windows(*roots):
    return parse_hierarchy(f"<hierarchy>{''.join(roots)}</hierarchy>")


def dialog(question):
    return node(
        "FrameLayout",
        (40, 300, 360, 460),
        text(60, 310, question),
        button(140, 400, "Cancel", id="button2"),
        button(250, 400, "OK", id="button1"),
    ).replace("app:id/", "android:id/")


def test_a_row_is_known_by_its_words_and_not_its_place():
    source = screen(rows("Week 11", "Week 12", "Week 13"))
    assert found(source, 200, 90, screen(rows("Week 12", "Week 13"))) == (200, 30)


@pytest.mark.parametrize(
    ("recorded", "live"),
    [
        (["Week 11", "Week 12", "Week 13"], ["Week 13", "Week 14", "Week 15"]),
        (["Week 11", "Week 12", "Week 13"], ["Week 11", "Week 120", "Week 13"]),
        (["Figs", "Pears", "Plums"], ["Limes", "Dates", "Kiwis"]),
        (["Figs", "Trip to Oslo"], ["Dates", "Trip to Rome"]),
        (["Figs", "Milk"], ["Dates", "Milk chocolate"]),
    ],
)
@pytest.mark.parametrize("x", [200, 30], ids=["row", "its button"])
def test_a_row_that_has_scrolled_off_is_absent(recorded, live, x):
    assert found(screen(rows(*recorded)), x, 90, screen(rows(*live))) is None


@pytest.mark.parametrize("x", [200, 30], ids=["row", "its button"])
def test_the_only_row_is_not_another_only_row(x):
    assert found(screen(rows("Week 12")), x, 30, screen(rows("Week 13"))) is None


def test_a_button_in_a_row_follows_its_row():
    source = screen(rows("Apples", "Pears"))
    assert found(source, 30, 90, screen(rows("Figs", "Apples", "Pears"))) == (30, 150)
    assert found(source, 30, 90, screen(rows("Figs", "Apples"))) is None


def test_rows_with_no_ids_or_list_class_are_known_by_their_words():
    def column(*names):
        cards = (
            node(
                VIEW,
                (0, 60 * n, 400, 60 * n + 60),
                text(0, 60 * n, name),
                button(300, 60 * n, kind=VIEW, desc="Like"),
                clickable=True,
            )
            for n, name in enumerate(names)
        )
        return screen(node(VIEW, (0, 0, 400, 800), *cards, scrollable=True))

    source = column("Song 1", "Song 2")
    assert found(source, 350, 90, column("Song 2", "Song 3")) == (350, 30)
    assert found(source, 350, 90, column("Song 3", "Song 4")) is None
    assert found(source, 90, 90, column("Song 3", "Song 4")) is None


def test_a_row_is_not_the_heading_of_the_page_that_it_opens():
    detail = screen(text(0, 60, "Pears"), text(0, 120, "Ripe in autumn"), button(0, 700, "Edit"))
    assert found(screen(rows("Apples", "Pears")), 200, 90, detail) is None


def test_identical_rows_go_by_order_only_while_there_are_as_many():
    source = screen(rows("Alarm", "Alarm", "Alarm"))
    assert found(source, 200, 90, screen(rows("Alarm", "Alarm", "Alarm"))) == (200, 90)
    assert found(source, 200, 90, screen(rows("Alarm", "Alarm"))) is None


def test_a_widget_is_absent_on_an_unrelated_screen():
    def page(title, first, second):
        return screen(
            icon(0, desc="Navigate up"),
            text(100, 0, title),
            button(0, 200, first),
            button(0, 300, second),
            icon(300, 700, id="fab"),
        )

    source, other = page("Basket", "Pay", "Empty"), page("Profile", "Photo", "Friends")
    assert found(source, 50, 230, other) is None
    settings = screen(
        icon(0, desc="Navigate up"),
        text(100, 0, "Help"),
        text(0, 200, "Ask us"),
        text(0, 300, "Version"),
    )
    assert found(source, 50, 30, settings) is None


def test_the_ok_of_another_dialog_is_not_taken():
    source = windows(dialog("Keep this draft?"))
    assert found(source, 300, 430, windows(dialog("Keep the draft?"))) == (300, 430)
    assert found(source, 300, 430, windows(dialog("Erase all accounts?"))) is None


def test_a_widget_behind_a_dialog_is_absent():
    page = node("FrameLayout", (0, 0, 400, 800), button(0, 0, "Save", id="save"))
    for covered in (windows(page, dialog("Rate us?")), windows(dialog("Rate us?"), page)):
        assert location(windows(page), 50, 30, covered).reason.startswith("It is behind")
    assert found(windows(page), 50, 30, windows(dialog("Rate us?"))) is None


def test_a_widget_behind_a_sheet_is_absent():
    save, scrim = button(0, 0, "Save", id="save"), node(VIEW, (0, 0, 400, 800), clickable=True)
    assert found(screen(save), 50, 30, screen(save, scrim, button(0, 700, "Share"))) is None


def test_a_keyboard_window_hides_nothing_above_it():
    page = node("FrameLayout", (0, 0, 400, 800), button(0, 0, "Save", id="save"), package="app")
    keys = node("FrameLayout", (0, 500, 400, 800), button(0, 500, "q"), package="keys")
    assert found(windows(page), 50, 30, windows(page, keys)) == (50, 30)


def test_a_drawer_hides_its_entries_when_closed_and_the_page_when_open():
    def page(left):
        content = node("FrameLayout", (0, 0, 400, 800), button(300, 0, "Save", id="save"))
        drawer = node(
            "FrameLayout", (left, 0, left + 200, 800), menu("Inbox", "Archive", left=left)
        )
        return screen(node("DrawerLayout", (0, 0, 400, 800), content, drawer))

    opened, closed = page(0), page(-200)
    assert found(opened, 100, 90, page(0)) == (100, 90)
    assert found(opened, 100, 90, closed) is None
    assert found(closed, 350, 30, opened) is None


def test_a_toolbar_button_is_absent_until_the_overflow_menu_shows_it():
    title, search = text(0, 0, "Notes"), icon(200, id="search", desc="Search")
    wide = screen(title, search, icon(300, id="share", desc="Share"))
    narrow = screen(title, search, icon(300, desc="More options"))
    popup = windows(menu("Sort", "Share"))
    assert found(wide, 350, 30, narrow) is None
    assert found(wide, 350, 30, popup) == (300, 90)
    assert found(popup, 300, 90, wide) == (350, 30)
    assert found(screen(title, search, icon(300, id="share")), 350, 30, narrow) is None


def test_a_tab_is_found_by_its_label_as_a_drawer_entry():
    names = "Home", "Starred", "Archive"
    tabs = (
        button(100 * n, 740, kind="FrameLayout", id=f"tab{n}", desc=name)
        for n, name in enumerate(names)
    )
    phone, tablet = (
        screen(text(0, 0, "Starred"), *tabs),
        screen(menu(*names, left=0), text(300, 0, "Starred"), size=(1200, 800)),
    )
    assert found(phone, 150, 770, tablet) == (100, 90)
    assert found(tablet, 100, 90, phone) == (150, 770)


@pytest.mark.parametrize("ids", [("keep", "delete"), ("", "")])
def test_a_removed_button_is_not_mistaken_for_its_neighbour(ids):
    source = screen(button(0, 0, "Delete all", id=ids[0]), button(100, 0, "Delete", id=ids[1]))
    assert found(source, 150, 9, screen(button(100, 0, "Delete all", id=ids[0]))) is None


@pytest.mark.parametrize(
    ("changed", "centre"),
    [
        (button(100, 700, "Save note", id="confirm"), (150, 730)),
        (button(100, 700, "Done", id="save"), (150, 730)),
        (button(100, 700, "Save", id="save_button"), (150, 730)),
        (button(300, 0, "Save note", id="save"), (350, 30)),
        (button(300, 0, "Done", id="save"), (350, 30)),
        (button(300, 0, "Save note", id="confirm"), (350, 30)),
    ],
    ids=["renamed", "reworded", "both", "moved", "moved and reworded", "moved and renamed"],
)
def test_a_changed_button_is_found(changed, centre):
    rest = text(0, 0, "New entry", id="heading"), button(0, 700, "Cancel", id="cancel")
    source = screen(*rest, button(100, 700, "Save note", id="save"))
    assert found(source, 150, 730, screen(*rest, changed)) == centre


def test_a_label_is_not_a_rewording_of_its_opposite():
    title = text(0, 0, "Camera")
    assert (
        found(
            screen(title, button(0, 99, "Allow")),
            9,
            120,
            screen(title, button(0, 99, "Don’t allow")),
        )
        is None
    )


def test_a_field_keeps_its_identity_whatever_it_holds():
    def form(first, second):
        return screen(field(0, first, id="from"), field(60, second, id="to"))

    assert found(form("Oslo", "Rome"), 300, 9, form("Rome", "Oslo")) == (300, 30)


def test_a_field_with_no_id_is_known_by_its_caption():
    source = screen(text(0, 0, "From"), field(0, "Oslo"), text(0, 60, "To"), field(60, "Rome"))
    target = screen(text(0, 0, "To"), field(0, "Oslo"), text(0, 60, "From"), field(60, "Rome"))
    assert found(source, 300, 9, target) == (300, 90)


def test_a_field_is_found_whether_or_not_the_dump_has_hints():
    hinted = screen(field(0, "Ann", hint="Name"), field(60, "Email", hint="Email"))
    empty = screen(field(0, "Phone"), field(60, "Name"), field(120, "Email"))
    filled = screen(field(0, "Bob"), field(60, "bob@example.org"))
    assert found(hinted, 300, 9, empty) == (300, 90)
    assert found(empty, 300, 69, hinted) == (300, 30)
    assert found(hinted, 300, 69, filled) == (300, 90)
    assert found(filled, 300, 69, hinted) == (300, 90)


def reactions(*faces):
    return screen(text(0, 0, "React"), *(button(100 * n, 99, x) for n, x in enumerate(faces)))


def test_an_emoji_may_be_dumped_as_two_dots():
    assert found(reactions("No", "😀"), 150, 120, reactions("..", "No")) == (50, 129)
    assert found(reactions("..", "No"), 50, 120, reactions("No", "😀")) == (150, 129)
    assert found(screen(rows("Tea 🍵", "Jam")), 200, 30, screen(rows("Jam", "Tea .."))) == (200, 90)


def test_two_emoji_buttons_are_never_confused():
    source = reactions("😀", "😢")
    assert found(source, 50, 120, reactions("😢", "😀")) == (150, 129)
    assert found(reactions("😀"), 50, 120, reactions("😢")) is None
    assert found(source, 50, 120, reactions("..", "..")) is None
    assert found(source, 50, 120, reactions("..")) is None
    assert found(reactions("..", ".."), 50, 120, source) is None


def test_repeated_labels_use_their_neighbours_and_stop_if_still_ambiguous():
    def shop(*names):
        return screen(
            *(text(0, 60 * n, x) + button(300, 60 * n, "Add") for n, x in enumerate(names))
        )

    source = shop("Tea", "Jam")
    assert found(source, 350, 90, shop("Jam", "Rye", "Tea")) == (350, 30)
    assert found(source, 350, 90, shop("Tea", "Rye")) is None
    doubt = location(source, 350, 90, shop("Tea", "Jam", "Jam"))
    assert doubt.node is None
    assert {n.bounds.top for n in doubt.candidates[:2]} == {60, 120}


def test_a_button_at_another_density_and_font_is_matched_by_element():
    source = screen(button(0, 0, "Yes"), button(100, 0, "Later"))
    wrapped = node("Button", (0, 0, 900, 200), text="YES", clickable=True) + node(
        "Button", (0, 200, 900, 400), text="LATER", clickable=True
    )
    assert found(source, 150, 30, screen(wrapped, size=(1200, 2400))) == (450, 300)


def test_either_pane_of_a_wide_screen_is_found_on_a_narrow_one():
    def detail(left):
        return text(left, 0, "Pears", id="heading") + button(left, 700, "Edit", id="edit")

    listing = rows("Apples", "Pears")
    wide = screen(listing, detail(500), size=(1200, 800))
    assert found(screen(listing), 200, 90, wide) == (200, 90)
    assert found(screen(detail(0)), 50, 730, wide) == (550, 730)
    assert found(wide, 550, 730, screen(detail(0))) == (50, 730)
    assert found(wide, 550, 730, screen(listing)) is None
    assert found(wide, 200, 90, screen(detail(0))) is None


@pytest.mark.parametrize("words", [("Öffnen", "Teilen", "Löschen"), ("打开", "分享", "删除")])
def test_buttons_with_no_ids_are_found_in_another_language(words):
    def page(names):
        return screen(*(button(0, 99 * n, name) for n, name in enumerate(names)))

    answer = location(page(["Open", "Share", "Delete"]), 50, 120, page(words))
    assert answer.node.text == words[1]
    assert "another language" in answer.reason


def test_a_right_to_left_language_mirrors_the_layout():
    source = screen(button(0, 0, "Back"), button(300, 0, "Next"))
    assert found(source, 50, 30, screen(button(300, 0, "رجوع"), button(0, 0, "التالي"))) == (
        350,
        30,
    )


def test_a_translated_list_in_another_order_is_not_read_off_by_place():
    source = screen(rows("Tea", "Wholemeal bread", "Jam", "Sparkling water"))
    assert found(
        source, 200, 90, screen(rows("Чай", "Цельный хлеб", "Джем", "Газированная вода"))
    ) == (200, 90)
    assert (
        found(source, 200, 90, screen(rows("Газированная вода", "Джем", "Цельный хлеб", "Чай")))
        is None
    )


def test_an_appium_dump_matches_a_uiautomator_one():
    appium = windows(
        '<android.widget.FrameLayout bounds="[0,0][800,1600]">'
        '<android.widget.Button text="Go" clickable="true" bounds="[0,200][200,320]"/>'
        "</android.widget.FrameLayout>"
    )
    assert found(screen(button(0, 0, "Go")), 50, 30, appium) == (100, 260)


def test_a_touch_on_a_list_that_takes_its_rows_touches_follows_the_row():
    def listing(*titles):
        items = (text(0, 60 * n, title) for n, title in enumerate(titles))
        return screen(node("ListView", (0, 0, 200, 800), *items, clickable=True))

    source = listing("Tea", "Jam")
    assert touched_widget(source, Point(100, 90)).text == "Jam"
    assert answer_for(source, Point(100, 90), listing("Jam", "Tea"))["point"] == (100, 30)


def drawing(*shapes, scale=1.0):
    image = np.full((800, 400, 3), 240, np.uint8)
    for marker, centre, *colour in shapes:
        cv2.drawMarker(image, centre, colour or (90, 30, 30), marker, 30, 4)
    return cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


CROSS, SQUARE, TRIANGLE = cv2.MARKER_TILTED_CROSS, cv2.MARKER_SQUARE, cv2.MARKER_TRIANGLE_UP


def test_appearance_tells_unlabelled_icons_apart():
    icons = screen(icon(0), icon(100))
    before = drawing((CROSS, (50, 30)), (SQUARE, (150, 30)))
    after = drawing((SQUARE, (50, 30)), (CROSS, (150, 30)))
    answer = location(icons, 50, 30, screen(icon(0), icon(100)), (before, after))
    assert answer.node.bounds.centre == (150, 30)
    assert "appearance" in answer.reason


@pytest.mark.parametrize("known", [True, False])
def test_a_picture_is_found_at_another_place_and_scale(known):
    source = drawing((CROSS, (100, 100)), (SQUARE, (300, 100)))
    target = np.pad(
        drawing((SQUARE, (100, 100)), (CROSS, (200, 500)), scale=1.5),
        ((0, 99), (0, 200), (0, 0)),
        "edge",
    )
    spot = locate_picture(source, Point(100, 100), target, 1.5 if known else None)
    assert spot.point == pytest.approx((300, 750), abs=5)
    assert 0.5 < spot.confidence <= 0.7


@pytest.mark.parametrize(
    ("shapes", "reason"),
    [
        ([(TRIANGLE, (100, 100))], "Nothing"),
        ([(CROSS, (100, 100), 30, 30, 220)], "Nothing"),
        ([], "Nothing"),
        ([(CROSS, (100, 300)), (CROSS, (300, 500))], "Several"),
    ],
    ids=["another shape", "another colour", "blank", "twice"],
)
def test_a_picture_that_is_absent_or_ambiguous_gives_no_point(shapes, reason):
    spot = locate_picture(drawing((CROSS, (100, 100))), Point(100, 100), drawing(*shapes))
    assert spot.point is None
    assert spot.reason.startswith(reason)


def test_a_picture_with_nothing_to_go_by_gives_no_point():
    cross = drawing((CROSS, (100, 100)))
    assert locate_picture(cross, Point(300, 600), cross).point is None
    assert locate_picture(cross, Point(900, 100), cross).point is None
    assert locate_picture(cross, Point(100, 100), cross[:1, :1]).point is None


@pytest.mark.parametrize(
    ("widget", "expected"),
    [
        (node("android.view.SurfaceView", (0, 0, 400, 800)), True),
        (node(VIEW, (0, 0, 400, 800), desc="Game view"), True),
        (node("android.webkit.WebView", (0, 0, 400, 800), scrollable=True), True),
        (node("android.webkit.WebView", (0, 0, 400, 800), button(0, 0, "Link")), False),
        (node(VIEW, (0, 0, 40, 40)), False),
        (node("Button", (0, 0, 400, 800), text="Panic", clickable=True), False),
        (node("EditText", (0, 0, 400, 800)), False),
    ],
)
def test_only_a_large_opaque_widget_is_a_surface(widget, expected):
    hierarchy = screen(widget)
    assert is_surface(hierarchy.nodes[1], hierarchy) is expected


def test_the_command_places_a_touch_on_a_surface_by_its_picture():
    game = screen(node("android.view.SurfaceView", (0, 0, 400, 800)))
    images = drawing((CROSS, (100, 100))), drawing((CROSS, (300, 600)))
    assert answer_for(game, Point(100, 100), game, images)["point"] == pytest.approx(
        (300, 600), abs=4
    )


def test_a_screen_at_the_widget_limit_takes_little_memory():
    def grid(numbers):
        cells = (
            node(
                "Button",
                (4 * (n % 100), 8 * (n // 100), 4 * (n % 100) + 4, 8 * (n // 100) + 8),
                text=f"Seat {number}",
                clickable=True,
            )
            for n, number in enumerate(numbers)
        )
        return screen(*cells)

    source, target = grid(range(9900)), grid(reversed(range(9900)))
    tracemalloc.start()
    try:
        answer = location(source, 21, 1, target)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert answer.node.text == "Seat 5"
    assert peak < 80 * 2**20


def test_every_widget_of_a_real_dump_is_found_on_that_dump(corpus):
    dumps = sorted(corpus.glob("device-output/uiautomator/*.xml"))
    assert dumps
    for path in dumps:
        source, target = read_hierarchy(path), read_hierarchy(path)
        for was, now in zip(source.nodes, target.nodes, strict=True):
            if was.interactive and was.bounds.area:
                assert locate(source, was, target).node is now, path.name


@pytest.mark.parametrize("method", [benchmark.without_images, benchmark.with_images])
def test_real_screens(corpus, method):
    outcomes = Counter(outcome for *_, outcome in benchmark.outcomes(corpus, method))
    assert outcomes["right"] >= 0.95 * outcomes.total()
    assert outcomes["wrong"] <= 0.02 * outcomes.total()


def test_a_touch_on_a_blank_part_of_a_surface_keeps_its_share_of_it():
    small = screen(node(VIEW, (0, 0, 400, 800), id="canvas"))
    large = screen(node(VIEW, (0, 0, 800, 1600), id="canvas"), size=(800, 1600))
    answer = answer_for(small, Point(100, 100), large, (drawing(), drawing(scale=2)))
    assert answer["point"] == (201, 201)


def test_a_count_may_change_but_a_number_in_a_series_may_not():
    def page(*names):
        return screen(text(0, 0, "Shop"), *(button(100 * n, 99, x) for n, x in enumerate(names)))

    assert found(page("Help", "Cart (2)"), 150, 120, page("Help", "Cart (5)")) == (150, 129)
    assert found(page("Aisle 1", "Aisle 2"), 150, 120, page("Aisle 1", "Aisle 3")) is None


def test_a_button_with_another_id_and_other_words_is_another_button():
    def page(title, words, id):
        return screen(icon(0, desc="Navigate up"), text(100, 0, title), button(0, 99, words, id=id))

    source = page("Phone", "Copy all to card", "to_card")
    assert found(source, 50, 120, page("Card", "Copy all to phone", "to_phone")) is None
