"""Whether two screens are the same place in an app. Every screen has a Back and an OK."""

from collections.abc import Sequence

from sessions.replay.locating.assignment import Pairs
from sessions.replay.locating.evidence import ALIKE, SURE, Evidence
from sessions.replay.locating.labels import words_in
from sessions.replay.locating.traits import Traits

RELATED = 0.3  # the share of the smaller screen's other widgets that must be recognised
SAME_LAYOUT = 0.6
DIALOG_BUTTONS = ("android:id/button1", "android:id/button2", "android:id/button3")


def is_elsewhere(evidence: Evidence, pairs: Pairs, row: int) -> bool:
    column = pairs[row]
    was, now = evidence.were[row], evidence.are[column]
    same_words = evidence.words[row, column] > 0.85
    if was.node.resource_id in DIALOG_BUTTONS and _asks_something_else(evidence):
        return True
    if evidence.own_id[row, column] and (same_words or not evidence.named[row, column]):
        return False
    # A popup menu is dumped without the screen that it belongs to.
    if same_words and (_is_menu(evidence.are) or _is_menu(evidence.were)):
        return False
    # The rest of a list may have scrolled away.
    if (
        was.rows
        and now.rows
        and max(evidence.words[row, column] * was.is_row, evidence.context[row, column]) > SURE
    ):
        return False
    others = min(sum(w.role != "pane" for w in side) for side in (evidence.were, evidence.are)) - 1
    rest = [pair for pair in pairs.items() if pair[0] != row]
    if others < 1 or (others < 2 and same_words):
        return False
    recognised = sum(evidence.words[pair] >= ALIKE or evidence.own_id[pair] for pair in rest)
    wordless = not any(w.labels for w in evidence.were if w is not was)
    if (evidence.translated or wordless) and len(rest) >= SAME_LAYOUT * others:
        return False
    same_list = any(
        evidence.were[old].role == "pane" and evidence.own_id[old, new] for old, new in rest
    )
    return recognised < min(3, RELATED * others) and not same_list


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
