"""Merges a screen's choices into hyper-events, whose names hold across runs and app versions."""

import hashlib
import re
from collections.abc import Iterable

from devices.android.hierarchy import Node
from sessions.explore.offers import verbs_of
from sessions.explore.scenes import Choice, Scene

HyperEvent = str  # a hash, so that the model holds nothing that a screen said

_LIKE_A_LABEL = re.compile(r"[^\d\s]+( [^\d\s]+){0,2}")  # up to three words, with no digit


class Labels:
    """Tells an app's own words from its content. With no strings to go by, it guesses."""

    def __init__(self, strings: Iterable[str] = ()) -> None:
        self._known = frozenset(map(_plain, strings)) - {""}

    def of(self, widget: Node) -> str:
        """Its own, or else the first inside it."""
        # A list's first row changes as it scrolls, and a field's text as we type.
        for node in [widget] if widget.scrollable else widget.walk():
            for text in map(_plain, (node.hint if node.editable else node.text, node.description)):
                if text in self._known if self._known else _LIKE_A_LABEL.fullmatch(text):
                    return text
        return ""


def hyper_events(scene: Scene, labels: Labels) -> dict[HyperEvent, list[Choice]]:
    events: dict[HyperEvent, list[Choice]] = {}
    for choice in scene.choices:
        traits = [scene.activity, choice.verb]
        if node := choice.node:
            traits += [node.class_name, node.resource_id, *verbs_of(node), labels.of(node)]
        name = hashlib.sha256("\n".join(traits).encode(errors="replace")).hexdigest()[:16]
        events.setdefault(name, []).append(choice)
    return events


def _plain(text: str) -> str:
    """Themes show buttons in capitals."""
    return " ".join(text.casefold().split())
