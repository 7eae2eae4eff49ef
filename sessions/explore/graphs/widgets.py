"""What a session did with each widget of a screen."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from devices.android.hierarchy import Hierarchy, Node
from sessions.log.actions import Target


class Status(StrEnum):
    TESTED = "tested"
    NOT_TESTED = "not tested"
    NOT_AVAILABLE = "not available"  # missing on that device, or never enabled


@dataclass(frozen=True)
class Use:
    status: Status
    step: int | None = None  # the first that operated it


@dataclass(frozen=True)
class Widget:
    name: str
    resource_id: str


def uses_on(
    hierarchies: Iterable[Hierarchy], package: str, operated: Iterable[tuple[int, Target]]
) -> dict[Widget, Use]:
    """In the order in which they are drawn."""
    uses: dict[Widget, Use] = {}
    for hierarchy in hierarchies:
        for node in _operable(hierarchy, package):
            widget = _widget(Target.of(node))
            if node.enabled:
                uses[widget] = Use(Status.NOT_TESTED)
            uses.setdefault(widget, Use(Status.NOT_AVAILABLE))
    for step, target in sorted(operated, key=lambda pair: -pair[0]):
        uses[_widget(target)] = Use(Status.TESTED, step)
    return uses


def side_by_side(sessions: Sequence[dict[Widget, Use]]) -> dict[Widget, list[Use]]:
    missing = Use(Status.NOT_AVAILABLE)
    return {w: [uses.get(w, missing) for uses in sessions] for one in sessions for w in one}


def kinds_in(hierarchy: Hierarchy | None) -> set[str]:
    return {n.resource_id or n.class_name for n in hierarchy.nodes} if hierarchy else set()


def _operable(hierarchy: Hierarchy, package: str) -> list[Node]:
    """Some dumps have the keyboard's and the system bars' too."""
    nodes = [n for n in hierarchy.nodes if n.interactive or n.editable or n.scrollable]
    return [node for node in nodes if node.package == package] or nodes


def _widget(target: Target) -> Widget:
    return Widget(str(target), target.resource_id.rpartition("/")[2])
