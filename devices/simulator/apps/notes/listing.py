"""The list of notes, with its drawer. On a tablet the editor opens beside it."""

from functools import partial

from devices.simulator.apps.notes.app import EXPORT, Note, Notes
from devices.simulator.apps.notes.editor import Editor
from devices.simulator.apps.notes.extras import Preferences, Timer
from devices.simulator.apps.system import request_permission
from devices.simulator.ui import widgets
from devices.simulator.ui.views import (
    ACCENT,
    LINE,
    MUTED,
    PAPER,
    SCRIM,
    TINT,
    Action,
    Box,
    Display,
    View,
)

ROW = 72
LOAD_SECONDS = 3
TABLET_DP = 600
LIST_PANE_DP = 360


class Listing:
    activity = ".MainActivity"

    def __init__(self, app: Notes) -> None:
        self._app = app
        self._scroll = widgets.Scroll()
        self._loaded = self._drawer_open = self._starred_only = False
        self._beside: Editor | None = None
        app.later(LOAD_SECONDS, self._load)

    def views(self, display: Display) -> list[View]:
        area = display.app_area
        if self._drawer_open:
            return [self._drawer(area, self._panes(display))]
        return self._panes(display)

    def back(self) -> bool:
        had_something = self._drawer_open or self._beside is not None
        self._beside = self._beside if self._drawer_open else None
        self._drawer_open = False
        return had_something

    def _panes(self, display: Display) -> list[View]:
        area = display.app_area
        if not _is_tablet(display):
            return self._list_pane(area)
        width = min(LIST_PANE_DP, area.width * 0.45)
        detail = area.between(width, 0)
        contents = self._beside.pane(detail, up=False) if self._beside else []
        line = View("android.view.View", detail.column(0, 1), fill=LINE)
        pane = View(
            "FrameLayout", detail, "detail", [*contents, line], fill=None if contents else "#f9fafb"
        )
        return [*self._list_pane(area.column(0, width)), pane]

    def _list_pane(self, area: Box) -> list[View]:
        menu = {"Sort by title": self._sort, "Export all": self._export}
        opener = partial(setattr, self, "_drawer_open", True)
        settings = self._app.phone.settings
        online = settings["global", "wifi_on"] > settings["global", "airplane_mode_on"]
        bar = widgets.toolbar(
            area,
            ("Starred" if self._starred_only else "Notes") + ("" if online else " (offline)"),
            widgets.icon_button(area, "", "menu", "Open navigation drawer", opener),
            [
                widgets.icon_button(
                    area, "", "more", "More options", partial(self._app.show_menu, menu)
                )
            ],
        )
        bar.on_double_click = partial(setattr, self._scroll, "offset", 0)
        body = area.below(widgets.TOOLBAR)
        if not self._loaded:
            spinner = body.centred(48, 48)
            return [
                bar,
                View("ProgressBar", spinner, "loading", icon="spinner", colour=ACCENT, size=48),
            ]
        notes = [note for note in self._app.notes if note.starred or not self._starred_only]
        height = ROW * len(notes)
        content = self._scroll.content(body, height)
        rows = [self._row(content.row(ROW * n, ROW), note) for n, note in enumerate(notes)]
        corner = area.row(-72, 56).column(-72, 56)
        add = widgets.icon_button(
            corner, "add", "plus", "New note", lambda: self._edit(Note()), PAPER
        )
        add.fill, add.radius = ACCENT, 16
        recycler = "androidx.recyclerview.widget.RecyclerView"
        return [bar, self._scroll.view(recycler, body, "notes", height, rows), add]

    def _row(self, box: Box, note: Note) -> View:
        words, notes = box.between(64, 16), self._app.notes
        star = widgets.icon_button(
            box.column(8, 48).centred(48, 48),
            "star",
            "starred" if note.starred else "star",
            "Remove star" if note.starred else "Star",
            partial(setattr, note, "starred", not note.starred),
            "#f79009" if note.starred else "#98a2b3",
        )
        preview = note.body.partition("\n")[0]
        children = [
            star,
            View("TextView", words.row(13, 24), "note_title", text=note.title, bold=True),
            View(
                "TextView", words.row(38, 20), "note_preview", text=preview, size=14, colour=MUTED
            ),
        ]

        def move(distance: float) -> None:
            place = notes.index(note)
            notes.insert(max(0, place + round(distance / ROW)), notes.pop(place))

        return View(
            "LinearLayout",
            box,
            "note",
            children,
            on_click=partial(self._edit, note),
            on_long_click=partial(self._app.show_menu, {"Delete": partial(notes.remove, note)}),
            on_swipe=lambda distance: notes.remove(note) if abs(distance) > box.width / 3 else None,
            on_drag=move,
        )

    def _drawer(self, area: Box, behind: list[View]) -> View:
        app, box = self._app, area.column(0, min(300, area.width - 56))
        places: dict[str, Action] = {
            "All notes": partial(setattr, self, "_starred_only", False),
            "Starred": partial(setattr, self, "_starred_only", True),
            "Timer": lambda: app.open(Timer(app)),
            "Settings": lambda: app.open(Preferences(app)),
        }
        backup = "Exported to the SD card" if EXPORT in app.phone.files else "Never exported"
        views = [
            View(
                "TextView",
                box.inset(24).row(20, 26),
                "account",
                text=app.data["account"],
                size=18,
                bold=True,
            ),
            View(
                "TextView", box.inset(24).row(48, 20), "backup", text=backup, size=14, colour=MUTED
            ),
        ]
        for place, (label, action) in enumerate(places.items()):
            spot = box.inset(8).row(84 + 48 * place, 48)
            fill = TINT if place == self._starred_only else None
            views.append(
                widgets.text_row(spot, "destination", label, partial(self._go, action), fill)
            )
        close = partial(self._go, lambda: None)
        scrim = View("android.view.View", area, "scrim", fill=SCRIM, on_click=close)
        sheet = View("FrameLayout", box, "navigation", views, fill=PAPER, on_click=lambda: None)
        # DrawerLayout hides what is behind an open drawer from accessibility.
        hidden = View("FrameLayout", area, "", behind, flags=frozenset({"unimportant"}))
        return View(
            "androidx.drawerlayout.widget.DrawerLayout", area, "drawer", [hidden, scrim, sheet]
        )

    def _go(self, action: Action) -> None:
        self._drawer_open = False
        action()

    def _load(self) -> None:
        self._loaded = True
        self._app.say(f"Loaded {len(self._app.notes)} notes")

    def _edit(self, note: Note) -> None:
        editor = Editor(self._app, note)
        if _is_tablet(self._app.phone.display):
            self._beside = editor
        else:
            self._app.open(editor)

    def _sort(self) -> None:
        self._app.notes.sort(key=lambda note: note.title.lower())

    def _export(self) -> None:
        def write() -> None:
            self._app.phone.files[EXPORT] = "\n".join(n.title for n in self._app.notes).encode()
            self._app.say(f"Exported to {EXPORT}")
            self._app.phone.show_toast(f"Exported {len(self._app.notes)} notes")

        request_permission(
            self._app, "WRITE_EXTERNAL_STORAGE", "access files on your device", write
        )


def _is_tablet(display: Display) -> bool:
    return min(display.box.width, display.height) >= TABLET_DP
