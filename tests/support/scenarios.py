"""Things to do in the sample app, as a person would on whichever layout is in front of them."""

from sessions.demo import tours
from sessions.log.conditions import OpenLink
from sessions.recording.messages import Pointed

PROFILES = {
    "small-21": "sim:api=21,size=320x534,dpi=160",
    "phone-26": "sim:api=26,size=450x800,dpi=200",
    "phone-30": "sim:api=30,size=412x892,dpi=160",
    "phone-36": "sim:api=36,size=560x1246,dpi=200",
    "tablet-29": "sim:api=29,size=800x1280,dpi=160",
    "tablet-34": "sim:api=34,size=1280x800,dpi=160",
}


def enter(hand):
    hand.impose(OpenLink("notes://guest"))
    hand.widget("Groceries")


def go_to(hand, place):
    hand.tap_if_shown("Open navigation drawer")
    hand.tap(place)


def choose(hand, action):
    if not hand.sees(action):
        hand.tap("More options")
    hand.tap(action)


def swipe_left(hand, name):
    area, size = hand.widget(name).bounds, hand.size
    path = [("down", 0.8, 0), ("move", 0.5, 40), ("up", 0.2, 80)]
    y = area.top + area.height * 3 // 4
    hand.step(*(Pointed(p, area.left + int(area.width * x), y, size, t) for p, x, t in path))


def far_row(hand):
    enter(hand)
    hand.scroll_to("notes", "Week 6 journal")
    hand.tap("Week 6 journal")
    hand.expect("42 days into the year", text=True)


def under_the_keyboard(hand):
    enter(hand)
    hand.tap("Reading list")
    hand.tap("title_field")
    hand.type(" for May")
    hand.close_keyboard_over("remind")
    hand.tap("Remind me")
    hand.expect("At the exact time", text=True)


def sort(hand):
    enter(hand)
    choose(hand, "Sort by title")
    hand.expect("Bike repairs", text=True)


def export(hand):
    enter(hand)
    choose(hand, "Export all")
    hand.tap_if_shown("permission_allow_button")
    drawer = hand.tap_if_shown("Open navigation drawer")
    hand.expect("Exported to the SD card", text=True)
    if drawer:
        hand.press("BACK")
    hand.tap("Groceries")


def nearby(hand):
    enter(hand)
    go_to(hand, "Statistics")
    hand.tap_if_shown("Places")
    hand.tap("Find nearby")
    names = ("one_time_button", "foreground_only_button", "button")
    any(hand.tap_if_shown(f"permission_allow_{name}") for name in names)
    hand.expect("Two notes are near you", text=True)


def share(hand):
    enter(hand)
    go_to(hand, "Statistics")
    hand.tap("Share totals")
    hand.expect("40 notes, shared", text=True)


def tips(hand):
    enter(hand)
    go_to(hand, "Tips")
    while not hand.sees("Try the pinch"):
        swipe_left(hand, "pager")
    hand.tap("Try the pinch")
    hand.expect("Got it", text=True)


def two_notes(hand):
    enter(hand)
    hand.tap("Groceries")
    hand.tap_if_shown("Navigate up")
    hand.tap("Reading list")
    hand.expect("body_field", text=True)


def list_then_detail(hand):
    enter(hand)
    hand.tap("Garden")
    if not hand.sees("Groceries"):
        hand.press("BACK")
    hand.expect("Trip to the coast", text=True)
    if not hand.sees("Remind me"):
        hand.tap("Garden")
    hand.tap("Remind me")
    hand.expect("At the exact time", text=True)


SCENARIOS = {"notes-tour": tours.TOURS["notes-tour"]} | {
    scenario.__name__.replace("_", "-"): scenario
    for scenario in (
        far_row,
        under_the_keyboard,
        sort,
        export,
        nearby,
        share,
        tips,
        two_notes,
        list_then_detail,
    )
}


def twin(profile):
    """Another device just like it, so that version 2 is not left on one that records."""
    return f"{PROFILES[profile]},clock_skew=1"
