"""Small hierarchies, written for tests."""

from xml.sax.saxutils import quoteattr

from devices.android.hierarchy import parse_hierarchy


def node(kind, bounds, *children, id="", text="", desc="", **flags):
    attributes = {
        "class": kind if "." in kind else f"android.widget.{kind}",
        "bounds": "[{},{}][{},{}]".format(*bounds),
        "resource-id": id and f"app:id/{id}",
        "text": text,
        "content-desc": desc,
    } | {name: str(value).lower() for name, value in flags.items()}
    written = " ".join(f"{name}={quoteattr(value)}" for name, value in attributes.items())
    return f"<node {written}>{''.join(children)}</node>"


def screen(*children, size=(400, 800)):
    root = node("FrameLayout", (0, 0, *size), *children)
    return parse_hierarchy(f'<hierarchy rotation="0">{root}</hierarchy>')


def rows(*titles):
    def row(top, title):
        label = node("TextView", (60, top, 400, top + 60), id="title", text=title)
        star = node("ImageButton", (0, top, 60, top + 60), id="star", desc="Star", clickable=True)
        return node("LinearLayout", (0, top, 400, top + 60), star, label, id="row", clickable=True)

    children = (row(60 * place, title) for place, title in enumerate(titles))
    return node("ListView", (0, 0, 400, 800), *children, id="list", scrollable=True)
