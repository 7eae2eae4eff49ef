"""DroidBot's states, as the hierarchies that uiautomator would have dumped."""

import re

from lxml import etree
from msgspec import Struct, field

from devices.android.geometry import Rect
from devices.android.hierarchy import MAX_NODES
from sessions.interchange.foreign.readers import acts
from sessions.interchange.foreign.readers.records import Pixels
from sessions.log.actions import Target

MAX_DEPTH = 200  # libxml2 reads no more than 256
FLAGS = (
    *("checkable", "checked", "clickable", "enabled", "focusable", "focused", "scrollable"),
    *("long_clickable", "selected"),
)
_ILLEGAL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


class View(Struct):
    bounds: tuple[tuple[Pixels, Pixels], tuple[Pixels, Pixels]]
    class_name: str | None = field(name="class", default=None)
    temp_id: int = -1
    parent: int = -1
    view_str: str = ""
    package: str | None = None
    resource_id: str | None = None
    text: str | None = None
    content_description: str | None = None
    visible: bool = True
    enabled: bool = True
    checkable: bool = False
    checked: bool = False
    clickable: bool = False
    focusable: bool = False
    focused: bool = False
    scrollable: bool = False
    long_clickable: bool = False
    selected: bool = False
    is_password: bool = False

    @property
    def rect(self) -> Rect:
        return acts.rect([*self.bounds[0], *self.bounds[1]])

    @property
    def target(self) -> Target:
        label = self.content_description or ("" if self.is_password else self.text)
        return Target(self.rect, self.class_name or "", self.resource_id or "", label or "")


def as_xml(views: list[View]) -> str:
    """The list is flat, with each parent before its children."""
    root = etree.Element("hierarchy", rotation="0")
    placed = {-1: (root, 0)}
    for index, view in enumerate(views[: MAX_NODES - 1]):
        parent, depth = placed.get(view.parent, (None, 0))
        if parent is not None and view.visible and depth < MAX_DEPTH:
            placed[index] = etree.SubElement(parent, "node", _attributes(view)), depth + 1
    for parent, _ in placed.values():
        for index, child in enumerate(parent):
            child.set("index", str(index))
    return etree.tostring(root, encoding="unicode") if len(root) else ""


def _attributes(view: View) -> dict[str, str]:
    words = {
        "text": view.text,
        "resource-id": view.resource_id,
        "class": view.class_name or "android.view.View",
        "package": view.package,
        "content-desc": view.content_description,
    }
    flags = {flag.replace("_", "-"): getattr(view, flag) for flag in FLAGS}
    return {
        **{name: _ILLEGAL.sub("?", text or "") for name, text in words.items()},
        **{name: str(on).lower() for name, on in (flags | {"password": view.is_password}).items()},
        "bounds": "[{},{}][{},{}]".format(*view.rect),
    }
