"""Whether two screens are the same place in an app. Every screen has a Back and an OK."""

from collections.abc import Sequence

from sessions.replay.locating.assignment import Pairs
from sessions.replay.locating.evidence import ALIKE, EXACT, SURE, Evidence
from sessions.replay.locating.labels import words_in
from sessions.replay.locating.traits import Traits

RELATED = 0.3  # the share of the smaller screen's other widgets that must be recognised
ENOUGH = 3  # or so many of them
DIALOG_BUTTONS = ("android:id/button1", "android:id/button2", "android:id/button3")


def is_elsewhere(evidence: Evidence, pairs: Pairs, row: int) -> bool:
    column = pairs[row]
    was, now = evidence.were[row], evidence.are[column]
    same_words = bool(was.title and was.title == now.title) or (
        evidence.words[row, column] > EXACT and len(was.labels) == len(now.labels)
    )
    if was.node.resource_id in DIALOG_BUTTONS and _asks_something_else(evidence):
        return True
    if same_words and evidence.own_id[row, column]:
        return False
    # A popup menu is dumped without the screen that it belongs to.
    if same_words and (_is_menu(evidence.are) or _is_menu(evidence.were)):
        return False
    # The rest of a list may have scrolled away.
    same_row = same_words if was.is_row and was.labels else evidence.context[row, column] > SURE
    if was.rows and now.rows and same_row:
        return False
    others = min(sum(w.role != "pane" for w in side) for side in (evidence.were, evidence.are)) - 1
    if others < 1 or (others < 2 and (same_words or evidence.own_id[row, column])):
        return False
    support = sum(_support(evidence, pair) for pair in pairs.items() if pair[0] != row)
    return support < min(ENOUGH, RELATED * others)


def _support(evidence: Evidence, pair: tuple[int, int]) -> float:
    """A pair that rests on its place alone says half as much."""
    return 1 if evidence.words[pair] >= ALIKE or evidence.own_id[pair] else 0.5


def _is_menu(widgets: Sequence[Traits]) -> bool:
    """Nothing but things to choose from."""
    return all(w.role == "pane" or w.is_row or (w.touchable and w.rows) for w in widgets) or all(
        w.role == "pane" or (w.touchable and w.shows_text) for w in widgets
    )


def _asks_something_else(evidence: Evidence) -> bool:
    old, new = (
        {
            word
            for widget in side
            if widget.node.resource_id not in DIALOG_BUTTONS
            for label in widget.labels
            for word in words_in(label)
        }
        for side in (evidence.were, evidence.are)
    )
    return not evidence.translated and len(old & new) < RELATED * min(len(old), len(new))
