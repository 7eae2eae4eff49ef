"""Takes secrets out of what a device showed, before it is stored."""

import re
from collections.abc import Collection

import cv2
from lxml import etree

from devices.android.geometry import Rect
from devices.android.hierarchy import Hierarchy, Node
from devices.control.interfaces import Image, Snapshot

HIDDEN = "••••••"
TELLING_LENGTH = 6
MASK_COLOUR, DOT_COLOUR = (208, 204, 200), (104, 98, 92)


def secret_fields(hierarchy: Hierarchy | None, secrets: Collection[str]) -> list[Node]:
    """Password fields, and those that a “show password” button has made ordinary."""
    nodes = hierarchy.nodes if hierarchy else []
    return [
        node for node in nodes if node.password or (node.editable and _gives_away(node, secrets))
    ]


def _gives_away(field: Node, secrets: Collection[str]) -> bool:
    """Also with its end erased, or with more typed after it."""
    return field.text in secrets or any(
        len(secret) >= TELLING_LENGTH
        and field.text.startswith(secret[: max(TELLING_LENGTH, len(secret) - 2)])
        for secret in secrets
    )


def masked_image(snapshot: Snapshot, fields: Collection[Rect]) -> Image:
    if not fields:
        return snapshot.image
    image = snapshot.image.copy()
    radius = snapshot.window.geometry.pixels(3)
    for field in fields:
        area = image[max(0, field.top) : field.bottom, max(0, field.left) : field.right]
        area[:] = MASK_COLOUR
        for dot in range(1, len(HIDDEN) + 1) if area.size else ():
            centre = (dot * 4 * radius, field.height // 2)
            cv2.circle(area, centre, radius, DOT_COLOUR, cv2.FILLED, cv2.LINE_AA)
    return image


def masked_xml(hierarchy: Hierarchy, fields: Collection[Node]) -> str:
    if not fields:
        return hierarchy.xml
    places = {"[{},{}][{},{}]".format(*field.bounds) for field in fields}
    root = hierarchy.element()
    for element in root.iter():
        if element.get("bounds") in places and element.get("text"):
            element.set("text", HIDDEN)
    return etree.tostring(root, encoding="unicode")


def masked_text(text: str, secrets: Collection[str]) -> str:
    """Hides a secret where it stands alone, so that a package or path that holds it survives."""
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        text = re.sub(rf"(?<![\w./]){re.escape(secret)}(?![\w/]|\.\w)", HIDDEN, text)
    return text
