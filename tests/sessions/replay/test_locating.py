from collections import Counter

from devices.android.geometry import Point
from sessions.replay.locating import locate
from tests.benchmarks import locating as benchmark
from tests.support.screens import node, rows, screen


def found(source, x, y, target):
    located = locate(source, source.widget_at(Point(x, y)), target).node
    return located and located.bounds.centre


def test_a_row_is_known_by_its_words_and_not_its_place():
    source = screen(rows("Week 11", "Week 12", "Week 13"))
    assert found(source, 200, 90, screen(rows("Week 12", "Week 13"))) == (200, 30)
    assert found(source, 200, 90, screen(rows("Week 13", "Week 14", "Week 15"))) is None


def test_a_button_in_a_row_follows_its_row():
    source = screen(rows("Apples", "Pears"))
    assert found(source, 30, 90, screen(rows("Figs", "Apples", "Pears"))) == (30, 150)
    assert found(source, 30, 90, screen(rows("Figs", "Apples"))) is None


def test_a_field_keeps_its_identity_whatever_it_holds():
    def form(first, second):
        return screen(
            node("EditText", (0, 0, 400, 60), id="from", text=first, clickable=True),
            node("EditText", (0, 60, 400, 120), id="to", text=second, clickable=True),
        )

    assert found(form("Oslo", "Rome"), 9, 9, form("Rome", "Oslo")) == (200, 30)


def test_a_removed_button_is_not_mistaken_for_its_neighbour():
    keep = node("Button", (0, 0, 200, 60), id="keep", text="Keep", clickable=True)
    delete = node("Button", (200, 0, 400, 60), id="delete", text="Delete", clickable=True)
    assert found(screen(keep, delete), 300, 9, screen(keep)) is None


def test_real_screens(corpus):
    outcomes = Counter(
        outcome for *_, outcome in benchmark.outcomes(corpus, benchmark.without_images)
    )
    assert outcomes["right"] >= 330
    assert outcomes["wrong"] <= 6
