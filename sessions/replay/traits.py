"""What identifies each widget on a screen."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

from devices.android.hierarchy import Hierarchy, Node

MAX_WORDS = 12  # of a container's; its first few name it well enough
LISTS = ("RecyclerView", "ListView", "GridView")

Kind = tuple[str, str]


@dataclass(frozen=True, eq=False)
class Traits:
    node: Node
    id: str
    role: str
    words: tuple[str, ...]  # its own, or else those inside it
    inner_ids: frozenset[str]
    outer_ids: frozenset[str]
    repeated: bool  # there are, or may be off screen, others of its id and class
    marks: frozenset[str]  # words that only it, or its row, has on this screen
    place: tuple[float, float]  # of its centre, as shares of the screen
    path: tuple[int, ...]  # its index among its siblings, then its parent's, and so on


@lru_cache(maxsize=16)
def traits_of(hierarchy: Hierarchy) -> dict[Node, Traits]:
    nodes = hierarchy.nodes
    width = max([1, *(node.bounds.right for node in hierarchy.roots or nodes)])
    height = max([1, *(node.bounds.bottom for node in hierarchy.roots or nodes)])
    words: dict[Node, tuple[str, ...]] = {}
    ids: dict[Node, frozenset[str]] = {}
    kinds: dict[Node, Counter[Kind]] = {}
    for node in reversed(nodes):  # children first
        inner = (word for child in node.children for word in words[child])
        words[node] = (*_own_words(node), *inner)[:MAX_WORDS]
        ids[node] = frozenset({_id(node)} - {""}).union(*(ids[child] for child in node.children))
        kinds[node] = Counter([_kind(node)])
        for child in node.children:
            kinds[node].update(kinds[child])
    on_screen = Counter(map(_kind, nodes))
    uses = Counter(word for node in nodes for word in _own_words(node))
    index = {child: n for node in nodes for n, child in enumerate(node.children)}

    def marks(node: Node) -> frozenset[str]:
        for holder in (node, *node.ancestors()):
            if kinds[holder][_kind(node)] > kinds[node][_kind(node)] or (
                holder is not node and _is_list(holder)
            ):
                break
            # A starred row's “Remove star” may be unique too, but it is the row that it is about.
            unique = frozenset(word for word in words[holder] if uses[word] == 1)
            if unique and (holder is not node or node.text or node.children or not _id(node)):
                return unique
        return frozenset(word for word in words[node] if uses[word] == 1)

    return {
        node: Traits(
            node,
            id=_id(node),
            role=_kind(node)[1],
            words=_own_words(node) or words[node],
            inner_ids=ids[node] - {_id(node)},
            outer_ids=frozenset(map(_id, node.ancestors())) - {""},
            repeated=on_screen[_kind(node)] > 1 or any(map(_is_list, node.ancestors())),
            marks=frozenset() if _is_list(node) or node.scrollable else marks(node),
            place=(node.bounds.centre.x / width, node.bounds.centre.y / height),
            path=tuple(index.get(n, 0) for n in (node, *node.ancestors()))[:4],
        )
        for node in nodes
        if node.bounds.area
    }


def _own_words(node: Node) -> tuple[str, ...]:
    # What a field holds is not its name.
    texts = (node.hint if node.editable else node.text), node.description
    plain = (re.sub(r"\s+", " ", text[:200]).strip().casefold() for text in texts)
    return tuple(dict.fromkeys(filter(None, plain)))


def _id(node: Node) -> str:
    return node.resource_id.rpartition("/")[2]


def _kind(node: Node) -> Kind:
    return _id(node), node.class_name.rpartition(".")[2]


def _is_list(node: Node) -> bool:
    return node.class_name.endswith(LISTS)
