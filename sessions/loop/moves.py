"""An action that has been aimed at the screen in front of us, ready to send."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from devices.android.geometry import Geometry, Point
from devices.control.device import Device
from devices.control.interfaces import Pointer
from sessions.log.actions import (
    Action,
    Expect,
    Input,
    Key,
    Launch,
    PressKey,
    Rotate,
    Touch,
    TypeText,
)

TAP_MS = 50
SCROLL_MS = 500  # slow enough that a list follows the finger and is not flung
SCROLL_POINTS = 8


@dataclass(frozen=True)
class Move:
    action: Action
    inputs: tuple[Input, ...] = ()
    secret_value: str = field(default="", repr=False)

    def send(self, device: Device, geometry: Geometry) -> None:
        match action := self.action:
            case Launch():
                device.apps.launch(action.package, action.activity)
            case Touch():
                device.input.touch(pointers_in(self.inputs), geometry)
            case TypeText():
                device.input.type(self.secret_value if action.secret else action.text)
            case PressKey():
                device.input.press([action.key] * action.times)
            case Rotate():
                device.rotate(action.rotation)
            case Expect():
                pass


def pointers_in(inputs: Sequence[Input]) -> list[Pointer]:
    return [item for item in inputs if isinstance(item, Pointer)]


def tap(point: Point) -> Move:
    pointers = Pointer("down", *point, 0), Pointer("up", *point, TAP_MS)
    return Move(Touch("tap", point, point), pointers)


def press(key: str) -> Move:
    return Move(PressKey(key), (Key("down", key, 0), Key("up", key, TAP_MS)))


def scroll(start: Point, end: Point) -> Move:
    path = [
        Pointer(
            "move",
            start.x + (end.x - start.x) * index // SCROLL_POINTS,
            start.y + (end.y - start.y) * index // SCROLL_POINTS,
            SCROLL_MS * index // SCROLL_POINTS,
        )
        for index in range(1, SCROLL_POINTS)
    ]
    pointers = Pointer("down", *start, 0), *path, Pointer("up", *end, SCROLL_MS)
    return Move(Touch("scroll", start, end), pointers)
