"""A row that its list's edge has cut down to no words looks like any other such row."""

from collections import Counter

from devices.android.hierarchy import Node
from sessions.replay.locating.traits import Traits


def is_doubtful(was: Traits, now: Traits) -> bool:
    """Whether either is in such a sliver, and the nearest row with words does not vouch for it."""
    if not (was.rows and now.rows):
        return False
    old, new = _Row(was.node, was.rows), _Row(now.node, now.rows)
    return any(
        not one.words_at(step) & other.words_at(step)
        for one, other in ((old, new), (new, old))
        if (step := one.step_to_witness())
    )


class _Row:
    def __init__(self, widget: Node, rows: Node) -> None:
        self._rows = rows
        self._node = next(node for node in (widget, *widget.ancestors()) if node.parent is rows)
        self._place = rows.children.index(self._node)
        said = [
            {words for node in row.walk() for words in (node.text, node.description) if words}
            for row in rows.children
        ]
        uses = Counter(words for of_a_row in said for words in of_a_row)
        self._own_words = [{words for words in some if uses[words] == 1} for some in said]

    def words_at(self, step: int) -> set[str]:
        """Those that no other row has, of the row so many places on."""
        place = self._place + step
        return self._own_words[place] if 0 <= place < len(self._own_words) else set()

    def step_to_witness(self) -> int:
        """To the nearest row with words of its own; 0 if this needs none, or there is none."""
        steps = (place - self._place for place, words in enumerate(self._own_words) if words)
        step = min(steps, key=abs, default=0)
        own, witness = self._node.bounds, self._rows.children[self._place + step].bounds
        left, top, right, bottom = self._rows.bounds
        is_cut = (own.height < witness.height and (own.top <= top or own.bottom >= bottom)) or (
            own.width < witness.width and (own.left <= left or own.right >= right)
        )
        return step if is_cut else 0
