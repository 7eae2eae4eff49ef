"""Finds a recorded widget on another screen, or says that it is not there."""

import math
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from rapidfuzz.fuzz import ratio

from devices.android.hierarchy import Hierarchy, Node
from sessions.replay.traits import Traits, traits_of

ACCEPTED = 0.55
MARGIN = 0.015  # by which the best must beat any rival
SIMILAR_WORDS = 0.75
CANDIDATES = 3


@dataclass(frozen=True)
class Location:
    node: Node | None
    confidence: float  # in the answer, whichever it is
    reason: str
    candidates: tuple[Node, ...] = ()  # the nearest misses, when there is no answer


class Evidence(NamedTuple):
    name: str
    weight: float
    agreement: float


def locate(source: Hierarchy, widget: Node, target: Hierarchy) -> Location:
    were, are = traits_of(source), traits_of(target)
    if widget not in were or not are:
        return Location(None, 1.0, "There is no visible widget to compare.")
    sought, reworded = were[widget], _is_reworded(were.values(), are.values())
    ranking = sorted(
        ((_score(sought, other, reworded), other) for other in reversed(are.values())),
        key=lambda scored: -scored[0],
    )
    score, best = ranking[0]
    rivals = [(s, other) for s, other in ranking[:20] if not _nested(other.node, best.node)]
    nearest = tuple(other.node for s, other in ranking[:CANDIDATES] if s > ACCEPTED / 2)
    if score < ACCEPTED:
        return Location(None, 1 - score, "No widget here is enough like it.", nearest)
    if rivals and score - rivals[0][0] < MARGIN:
        return Location(None, 0.5, "Several widgets here are equally like it.", nearest)
    others = (other for other in were.values() if not _nested(other.node, widget))
    if any(_score(other, best, reworded) > score + MARGIN for other in others):
        return Location(None, 0.5, "The closest widget here stands for a different one.", nearest)
    same = [item.name for item in _evidence(sought, best, reworded) if item.agreement > 0.9]
    return Location(best.node, score, f"Same {', '.join(same)}." if same else "Much alike.")


def _score(was: Traits, now: Traits, reworded: bool) -> float:
    if not reworded and _is_another_row(was, now):
        return 0.0
    evidence = list(_evidence(was, now, reworded))
    return sum(e.weight * e.agreement for e in evidence) / sum(e.weight for e in evidence)


def _evidence(was: Traits, now: Traits, reworded: bool) -> Iterator[Evidence]:
    if was.id and now.id:
        # The platform's own ids, such as button1, are on every dialog.
        weight = 1 if was.node.resource_id.startswith("android:") else 3
        yield Evidence("id", weight, 1 if was.id == now.id else 0.6 * _likeness(was.id, now.id))
    elif was.id or now.id:
        yield Evidence("id", 1, 0)
    if was.words and now.words and not (was.node.scrollable or now.node.scrollable):
        alike = _shared(was.words, now.words)
        yield Evidence("text", 0.5 if reworded and not alike else 3, alike)
    elif bool(was.words) != bool(now.words):
        yield Evidence("text", 1.5, 0)
    if was.node.editable and was.node.text and was.node.text == now.node.text:
        yield Evidence("content", 1.5, 1)
    if was.repeated and was.marks and now.marks and not reworded:
        yield Evidence("row", 1, _shared(was.marks, now.marks))
    if was.inner_ids or now.inner_ids:
        yield Evidence("children", 1, _overlap(was.inner_ids, now.inner_ids))
    if was.outer_ids or now.outer_ids:
        yield Evidence("ancestors", 1, _overlap(was.outer_ids, now.outer_ids))
    yield Evidence("class", 1, was.role == now.role)
    yield Evidence("behaviour", 0.5, was.node.interactive == now.node.interactive)
    yield Evidence("place", 0.8, max(0, 1 - 2 * math.dist(was.place, now.place)))
    yield Evidence("order", 0.8, sum(a == b for a, b in zip(was.path, now.path, strict=False)) / 4)


def _is_another_row(was: Traits, now: Traits) -> bool:
    """Rows share ids and structure, so their words alone tell them apart."""
    if not ((was.repeated or now.repeated) and was.marks) or was.node.editable:
        return False
    return max(_shared(was.marks, now.marks), _shared(was.marks, now.words)) < 0.4


def _is_reworded(were: Collection[Traits], are: Collection[Traits]) -> bool:
    """The same widgets with hardly a word in common: another language."""
    before, after = ({w for t in side for w in t.words if w[:1].isalpha()} for side in (were, are))
    old, new = (
        {t.id: t.words for t in side if t.id and t.words and not (t.repeated or t.node.children)}
        for side in (were, are)
    )
    fixed = [old[name] != new[name] for name in old.keys() & new.keys()]
    structure = _overlap(*(frozenset(t.id for t in side) for side in (were, are)))
    return structure > 0.7 and _overlap(before, after) < 0.3 and sum(fixed) * 2 > len(fixed)


def _shared(one: Collection[str], other: Collection[str]) -> float:
    """How much of the shorter list is in the longer, since a clipped row shows fewer words."""
    fewer, more = sorted((one, other), key=len)
    found = sum(max(_likeness(word, peer) for peer in more) for word in sorted(fewer))
    return found / (0.8 * len(fewer) + 0.2 * len(more)) if fewer else 0


@lru_cache(maxsize=2**16)
def _likeness(one: str, other: str) -> float:
    if one == other:
        return 1
    # “Week 12” is not a rewording of “Week 13”.
    if re.findall(r"\d+", one) != re.findall(r"\d+", other):
        return 0
    return 0.8 * ratio(one, other, score_cutoff=100 * SIMILAR_WORDS) / 100


def _overlap(one: Collection[str], other: Collection[str]) -> float:
    return len({*one} & {*other}) / (len({*one, *other}) or 1)


def _nested(one: Node, other: Node) -> bool:
    return one is other or one in other.ancestors() or other in one.ancestors()
