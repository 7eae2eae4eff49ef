"""Concrete screens, cut down to what a name can be made of, and each stored once."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from devices.android.hierarchy import Node
from sessions.explore.scenes import Scene
from sessions.log.rules import Verb

TEXT_LENGTH = 8


class Traits(NamedTuple):
    type: tuple[str, str]  # class and resource id
    place: int  # among its siblings
    text: tuple[str, str]  # and description
    verbs: tuple[Verb, ...]
    is_ready: bool  # it is beside inputs, and all are filled in: it may do more than before


@dataclass(frozen=True, eq=False, slots=True)
class Widget:
    """Shared by all the screens that have it under the same ancestors."""

    traits: Traits
    parent: "Widget | None"


@dataclass(eq=False, slots=True)
class Screen:
    activity: str
    widgets: tuple[Widget, ...]  # those that offer an action
    visits: int = 0
    uses: Counter[tuple[Widget | None, Verb]] = field(default_factory=Counter)
    is_entry: bool = False  # the app has started on it


class Album:
    def __init__(self) -> None:
        self._widgets: dict[tuple[Traits, Widget | None], Widget] = {}
        self._screens: dict[tuple[str, tuple[Widget, ...]], Screen] = {}

    def file(self, scene: Scene) -> tuple[Screen, dict[Widget, Node]]:
        """Its screen, and the node that each of the screen's widgets is just now."""
        verbs: dict[Node, tuple[Verb, ...]] = {}
        for choice in scene.choices:
            if choice.node:
                verbs[choice.node] = (*verbs.get(choice.node, ()), choice.verb)
        inputs = {node: _is_filled(node) for node in verbs if node.editable or node.checkable}
        ready = verbs.keys() - inputs if inputs and all(inputs.values()) else set()
        known: dict[Node, Widget] = {}

        def widget_for(node: Node) -> Widget:
            if node not in known:
                siblings = node.parent.children if node.parent else scene.hierarchy.roots
                traits = _traits(node, siblings.index(node), verbs.get(node, ()), node in ready)
                key = traits, widget_for(node.parent) if node.parent else None
                known[node] = self._widgets.get(key) or self._widgets.setdefault(key, Widget(*key))
            return known[node]

        nodes = {widget_for(node): node for node in verbs}
        key = scene.activity, tuple(nodes)
        return self._screens.setdefault(key, Screen(*key)), nodes


def _traits(node: Node, place: int, verbs: tuple[Verb, ...], is_ready: bool) -> Traits:
    # A row's words are on the labels inside it, and a field's are only what we typed.
    text = "" if node.editable else node.label if "click" in verbs else node.text
    words = text[:TEXT_LENGTH], node.description
    return Traits((node.class_name, node.resource_id), place, words, verbs, is_ready)


def _is_filled(node: Node) -> bool:
    return node.checked if node.checkable else node.text not in ("", node.hint)
