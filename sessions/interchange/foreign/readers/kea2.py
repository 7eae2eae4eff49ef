"""Kea2's `steps.log`, with the screenshots, crashes and coverage beside it."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import msgspec
from msgspec import Struct, field

from devices.android.geometry import Geometry
from sessions.interchange.foreign.account import (
    Facts,
    ForeignStep,
    Item,
    Sight,
    Stop,
    shown,
    unreadable,
)
from sessions.interchange.foreign.folder import Folder
from sessions.interchange.foreign.readers import acts, crashes
from sessions.interchange.foreign.readers.records import Pixels, T, decoded, local_ms
from sessions.log.actions import Target

STEPS = "steps.log"
COVERAGE = "coverage.log"
SWIPE_STEP_MS = 5  # uiautomator's
STATES = {"start": "begins", "pass": "holds", "fail": "fails", "error": "has an error"}


class Record(Struct, rename="pascal"):
    type: str
    info: str | dict[str, Any] = ""
    time: str = ""
    activity: str | None = None
    screenshot: str | None = None


class Info(Struct):
    act: str = ""
    pos: list[Pixels] | None = None
    widget: str | dict[str, Any] | None = None
    text: str | None = None
    method: str = ""
    params: list[Any] | dict[str, Any] = []
    prop: str = field(name="propName", default="")
    state: str = ""


class Widget(Struct, rename="kebab"):
    class_name: str = field(name="class", default="")
    resource_id: str = ""
    content_desc: str = ""


class Coverage(Struct, rename="camel"):
    total_activities: tuple[str, ...] = ()


def read(folder: Folder, screen: Geometry) -> Iterator[Item]:
    for _, line in deque(folder.lines(COVERAGE), maxlen=1) if COVERAGE in folder else ():
        with suppress(ValueError):
            yield Facts(activities=decoded(line, Coverage).total_activities)
    yield from crashes.among(_items(folder, screen), crashes.dumped(folder))


def _items(folder: Folder, screen: Geometry) -> Iterator[Item]:
    for number, line in folder.lines(STEPS):
        if not line.startswith("{"):
            continue
        try:
            record = decoded(line, Record)
            first, *rest = _steps(record, screen)
        except (ValueError, msgspec.ValidationError) as error:
            yield from unreadable(f"line {number} of {STEPS}", error)
            continue
        picture = f"screenshots/{record.screenshot}" if record.screenshot else ""
        sight = Sight(picture, record.activity or "")
        yield replace(first, at=local_ms(record.time), before=sight)
        yield from rest


def _steps(record: Record, screen: Geometry) -> Iterator[ForeignStep]:
    if record.info == "kill_apps":
        yield from (ForeignStep(Stop()), replace(acts.launch(""), why="Kea2 starts the app again."))
    elif record.type not in ("Monkey", "Script", "ScriptInfo"):
        yield ForeignStep(shown("Random inputs" if record.type == "Fuzz" else record.type))
    elif record.type == "ScriptInfo":
        info = _nested(record.info, Info)
        yield ForeignStep(shown(f"The property {info.prop} {STATES.get(info.state, info.state)}"))
    elif record.type == "Script":
        yield from _scripted(_nested(record.info, Info))
    else:
        yield from _explored(_nested(record.info, Info), screen)


def _explored(info: Info, screen: Geometry) -> Iterator[ForeignStep]:
    if info.act in ("START", "RESTART", "CLEAN_RESTART"):
        yield acts.restart(info.act, "")
        return
    widget, target = _nested(info.widget or {}, Widget), None
    if info.pos:
        names = widget.class_name, widget.resource_id, widget.content_desc
        target = Target(acts.rect(info.pos), *names)
    yield acts.on_widget(info.act, target, screen)
    if info.text:
        yield acts.typing(info.text)


def _scripted(info: Info) -> Iterator[ForeignStep]:
    """A call to uiautomator2's server."""
    match info.method, info.params:
        case "click", [int() | float(), _, *_]:
            x, y, *held = msgspec.convert(info.params, list[Pixels])
            yield acts.tap(acts.point(x, y), int(held[0]) if held else 0)
        case "swipe", [int() | float(), *_]:
            *ends, steps = msgspec.convert(info.params, tuple[Pixels, Pixels, Pixels, Pixels, int])
            yield acts.swipe(acts.point(*ends[:2]), acts.point(*ends[2:]), steps * SWIPE_STEP_MS)
        case "pressKey", [str(key)]:
            yield acts.press(key)
        case "pressKeyCode", [int(code), *_]:
            yield acts.press(str(code))
        case "setText", [dict(selector), *_]:
            # It needs no focus and leaves none, and its text may be a password.
            name = selector.get("resourceId") or selector.get("text") or "a field"
            yield ForeignStep(shown(f"Set the text of {name}"))
        case _:
            yield ForeignStep(shown(f"Call {info.method or 'the device'}"))


def _nested(value: str | dict[str, Any], shape: type[T]) -> T:
    """Usually JSON inside a string."""
    return decoded(value if isinstance(value, str) else msgspec.json.encode(value).decode(), shape)
