"""Delivers touches and keys to the views that they are for."""

import math
import time
from collections.abc import Iterator

from devices.simulator.phone import Phone
from devices.simulator.ui import chrome
from devices.simulator.ui.views import View

SLOP_DP = 8
LONG_PRESS_MS = 500
DOUBLE_TAP_SECONDS = 0.3

Place = tuple[int, int]


def tap(phone: Phone, x: int, y: int) -> None:
    then, *there = phone.last_tap
    again = time.monotonic() - then < DOUBLE_TAP_SECONDS and there == [x, y]
    phone.last_tap = time.monotonic(), x, y
    window = phone.windows()[-1]
    views = list(under(phone, (x, y)))
    if not views and window.on_outside:
        window.on_outside()
    for view in views:
        if view.key:
            return type_text(phone, view.key) if len(view.key) == 1 else press(phone, view.key)
        if view.field:
            phone.focused = view.field
            phone.want_keyboard()
        if action := (again and view.on_double_click) or view.on_click:
            action()
        if view.field or action:
            break
    return phone.changed()


def stroke(phone: Phone, start: Place, end: Place, ms: int, *, held: bool) -> None:
    across, down = ((to - at) / phone.display.scale for at, to in zip(start, end, strict=True))
    views = list(under(phone, start))
    if math.hypot(across, down) <= SLOP_DP:
        pressed = next((view.on_long_click for view in views if view.on_long_click), None)
        if not (pressed and (held or ms >= LONG_PRESS_MS)):
            return tap(phone, *start)
        pressed()
    elif held and (drag := next((view.on_drag for view in views if view.on_drag), None)):
        drag(down)
    else:
        sideways = abs(across) > abs(down)
        handlers = (view.on_swipe if sideways else view.on_scroll for view in views)
        if handler := next(filter(None, handlers), None):
            handler(across if sideways else -down)
    return phone.changed()


def press(phone: Phone, key: str) -> None:
    window = phone.windows()[-1]
    if key in ("HOME", "APP_SWITCH"):
        phone.go_home()
    elif key == "BACK" and phone.keyboard_showing:
        phone.keyboard_wanted = False
    elif key == "BACK" and (window.on_outside or phone.dialog):
        (window.on_outside or phone.changed)()
    elif key == "BACK":
        phone.foreground.back()
    elif key == "PASTE":
        type_text(phone, phone.clipboard)
    elif key == "DEL" and phone.focused:
        phone.focused.text = phone.focused.text[:-1]
    elif key in ("ENTER", "TAB") and phone.focused:
        fields = [view.field for view in window.root.walk() if view.field]
        following = fields[fields.index(phone.focused) + 1 :] if phone.focused in fields else []
        if key == "ENTER" and phone.focused.multiline:
            phone.focused.text += "\n"
        elif following:
            phone.focused = following[0]
        elif key == "ENTER" and phone.focused.on_enter:
            phone.focused.on_enter()
    else:
        phone.foreground.press(key)
    phone.changed()


def type_text(phone: Phone, text: str) -> None:
    if "stutter" in phone.spec.quirks:  # an app that is busy drops some of a burst of keys
        text = "".join(character for place, character in enumerate(text, 1) if place % 3)
    if phone.focused:
        phone.focused.text += text
    phone.foreground.press("TEXT")
    phone.changed()


def under(phone: Phone, place: Place) -> Iterator[View]:
    """From the topmost view down."""
    display = phone.display
    x, y = ((pixel + 0.5) / display.scale for pixel in place)
    roots = [] if phone.windows()[0].picture else chrome.bars(display, "")
    roots += [chrome.keyboard(display)] if phone.keyboard_showing else []
    for root in (*roots, phone.windows()[-1].root):
        if root.box.contains(x, y):
            yield from root.under(x, y)
            return
