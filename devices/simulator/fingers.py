"""Follows fingers event by event, as a touch screen reports them."""

import math
import time

from devices.simulator import touching
from devices.simulator.phone import Phone
from devices.simulator.touching import Place
from devices.simulator.ui.views import Travel, View


class Fingers:
    def __init__(self, phone: Phone) -> None:
        self._phone = phone
        self._starts: dict[int, Place] = {}
        self._places: dict[int, Place] = {}
        self._down: set[int] = set()
        self._views: list[View] = []
        self._began = 0.0
        self._held_ms: int | None = None  # how long it rested before it first moved
        self._scroll: Travel | None = None

    def down(self, finger: int, place: Place) -> None:
        if not self._down:
            self._starts, self._places, self._began = {}, {}, time.monotonic()
            self._held_ms = self._scroll = None
            self._views = list(touching.under(self._phone, place))
            self._press(next((v for v in self._views if v.on_click or v.field or v.key), None))
        self._down.add(finger)
        self._starts[finger] = self._places[finger] = place

    def move(self, finger: int, place: Place) -> None:
        if finger not in self._down:
            return
        scale, start, last = self._phone.display.scale, self._starts[finger], self._places[finger]
        self._places[finger] = place
        if self._held_ms is None and math.dist(start, place) > touching.SLOP_DP * scale:
            self._held_ms, last = self._elapsed_ms(), start
            self._press(None)
            upright = abs(place[1] - start[1]) >= abs(place[0] - start[0])
            if upright and len(self._starts) == 1 and self._held_ms < touching.LONG_PRESS_MS:
                self._scroll = next((v.on_scroll for v in self._views if v.on_scroll), None)
        if self._scroll and not self._phone.windows()[0].picture:
            self._scroll((last[1] - place[1]) / scale)
            self._phone.changed()

    def up(self, finger: int, place: Place) -> None:
        self.move(finger, place)
        if self._down != {finger}:
            self._down.discard(finger)
            return
        self._down.clear()
        self._press(None)
        if len(self._starts) > 1:
            self._pinch()
        elif not self._scroll or self._phone.windows()[0].picture:
            held = (self._held_ms or 0) >= touching.LONG_PRESS_MS
            touching.stroke(self._phone, self._starts[finger], place, self._elapsed_ms(), held=held)

    def _pinch(self) -> None:
        before, after = (math.dist(*list(at.values())[:2]) for at in (self._starts, self._places))
        if before and (pinch := next((v.on_pinch for v in self._views if v.on_pinch), None)):
            pinch(after / before)
            self._phone.changed()

    def _press(self, view: View | None) -> None:
        if view or self._phone.pressed:
            self._phone.pressed = view.box if view else None
            self._phone.changed()

    def _elapsed_ms(self) -> int:
        return round(1000 * (time.monotonic() - self._began))
