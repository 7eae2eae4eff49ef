"""The demo's devices, and what its two sessions do."""

from collections.abc import Callable

from devices.declarations import read_declarations, write_if_absent
from sessions import farm
from sessions.demo.hand import Hand
from sessions.models import Session
from sessions.recording.starting import start_recording

PACKAGE = "org.tapdeck.notes"
DEVICES = {
    "phone-28": "sim:api=28,size=720x1440,dpi=280",
    "small-23": "sim:api=23,size=480x800,dpi=240",
    "phone-35": "sim:api=35,size=1080x2400,dpi=420",
    "tablet-33": "sim:api=33,size=1280x800,dpi=160",
}


def declare_devices() -> list[str]:
    """What to call each of them: its name, unless the user's own devices file lacks that."""
    write_if_absent(file := farm.catalogue().file, DEVICES)
    declared = read_declarations(file).simulated
    return [name if declared.get(name) == spec else spec for name, spec in DEVICES.items()]


def recorded(name: str) -> Session | None:
    return Session.objects.worth_naming().filter(name__iexact=name).first()


def record(name: str, device: str, actor: str) -> Session:
    session = start_recording(
        name=name, device=device, actor=actor, package=PACKAGE, external_paths=["/sdcard/Notes"]
    )
    TOURS[name](hand := Hand(session))
    return hand.finish()


def sign_in(hand: Hand) -> None:
    hand.tap("email")
    hand.type("qa@example.com")
    hand.close_keyboard_over("password")
    hand.tap("password")
    hand.type("tapdeck")
    hand.close_keyboard_over("Sign in")
    hand.tap("Sign in")


def _tour(hand: Hand) -> None:
    sign_in(hand)
    hand.expect("Groceries", text=True)
    hand.tap("New note")
    hand.tap("title_field")
    hand.type("Picnic on Sunday")
    hand.tap("Save")
    hand.expect("Picnic on Sunday", text=True)
    hand.scroll("notes", 0.3)
    hand.scroll_to("notes", "Week 4 journal")
    hand.long_press("Week 4 journal")
    hand.tap("Delete")
    hand.double_tap("toolbar_title")
    hand.tap_if_shown("Open navigation drawer")
    hand.tap("Settings")
    hand.tap("previews")
    hand.press("BACK")


def _crash(hand: Hand) -> None:
    sign_in(hand)
    hand.tap("Release checklist")
    hand.tap("title_field")
    hand.type(" for Friday")
    hand.press("BACK")
    hand.tap("remind")
    hand.tap("exact")
    hand.tap("Save")


TOURS: dict[str, Callable[[Hand], None]] = {"notes-tour": _tour, "notes-crash": _crash}
