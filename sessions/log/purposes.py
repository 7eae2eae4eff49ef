"""Why Tapdeck makes a move of its own. The codes are stored, and the words are not."""

from typing import Literal

Purpose = Literal[
    "scroll",
    "turn_page",
    "open_overflow",
    "open_drawer",
    "switch_tab",
    "go_up",
    "reopen_row",
    "undo_scroll",
    "undo_opening",
    "undo_tab",
    "undo_row",
    "close_leftover",
    "close_keyboard",
    "focus_field",
    "retype",
    "allow_permission",
    "probe_hang",
]
# What was done, and how to ask the same of a person who needs it too. {} is a widget's label.
WORDS: dict[Purpose, tuple[str, str]] = {
    "scroll": ("Scrolled", "Scroll until what the next step needs is in view"),
    "turn_page": ("Turned the page", "Turn the page"),
    "open_overflow": ("Opened the overflow menu", "Open the overflow menu"),
    "open_drawer": ("Opened the drawer", "Open the drawer"),
    "switch_tab": ("Switched to the tab “{}”", "Switch to the tab “{}”"),
    "go_up": ("Went up to the list pane", "Go up to the list pane"),
    "reopen_row": ("Opened “{}” again", "Open “{}” again"),
    "undo_scroll": ("Scrolled back to where it was", ""),
    "undo_opening": ("Closed it again", ""),
    "undo_tab": ("Switched back", ""),
    "undo_row": ("Went back to the list", ""),
    "close_leftover": (
        "Closed what was opened for the last step",
        "Close what was opened for the last step",
    ),
    "close_keyboard": ("Closed the keyboard", "Close the keyboard"),
    "focus_field": ("Tapped the field, to focus it", ""),
    "retype": ("Typed it again slowly, since characters were lost", ""),
    "allow_permission": ("Allowed a permission that the recording was not asked for", ""),
    "probe_hang": ("Pressed Shift, to see whether the app had hung", ""),
}
