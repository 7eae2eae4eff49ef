"""What a person does on the device itself. Inputs that we inject do not show here."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from devices.adb.link import Link
from devices.adb.process import RemoteProcess
from devices.android.getevent import Contact, EventReader, KeyPress, TouchPanel, parse_panels


def touch_screens(link: Link) -> dict[str | None, TouchPanel]:
    panels = parse_panels(link.run("getevent", "-p").text)
    # Emulators and old drivers do not say that their panel is on the screen.
    return {p.path: p for p in [p for p in panels if p.direct] or panels}


@contextmanager
def watching_glass(
    link: Link, on_contact: Callable[[Contact, TouchPanel], None], on_key: Callable[[str], None]
) -> Iterator[None]:
    screens, reader = touch_screens(link), EventReader()

    def read(line: str) -> None:
        for event in reader.feed(line):
            if isinstance(event, KeyPress):
                on_key(event.key)
            elif event.path in screens:
                on_contact(event, screens[event.path])

    process = RemoteProcess(link, "getevent -t", read)
    try:
        yield
    finally:
        process.stop()
