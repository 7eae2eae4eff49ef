"""What DroidBot's files hold."""

import re

from msgspec import Struct, field

from sessions.interchange.foreign.readers.droidbot_views import View
from sessions.interchange.foreign.readers.records import Pixels

_TYPES = {
    "Touch": "touch",
    "Select": "select",
    "LongTouch": "long_touch",
    "SetText": "set_text",
    "Scroll": "scroll",
    "Key": "key",
    "Intent": "intent",
    "KillApp": "kill_app",
}


class State(Struct):
    state_str: str
    foreground_activity: str | None = None
    views: list[View] = []
    width: int | None = None
    height: int | None = None

    @property
    def size(self) -> tuple[int, int] | None:
        """Upright if the views fit, as DroidBot gives some phones' measures the wrong way round."""
        if not (self.width and self.height and self.views):
            return None
        short, long = sorted((self.width, self.height))
        return (short, long) if self.views[0].rect.right <= short else (long, short)


class Event(Struct):
    event_type: str | None = None
    view: View | None = None
    view_str: str = ""  # all that the graph says of its view
    x: Pixels | None = None
    y: Pixels | None = None
    start_view: View | None = None
    start_x: Pixels | None = None
    start_y: Pixels | None = None
    end_view: View | None = None
    end_x: Pixels | None = None
    end_y: Pixels | None = None
    duration: int | None = None
    direction: str = ""
    text: str | None = None
    name: str | None = None
    intent: str | None = None

    @classmethod
    def summed_up_as(cls, summary: str) -> "Event":
        def part(pattern: str) -> str:
            found = re.search(pattern, summary[:20_000], re.S)
            return found[1] if found else ""

        return cls(
            _TYPES.get(summary.partition("Event(")[0]),
            view_str=part(r"\bview=(\w+)"),
            x=int(part(r", x=(\d{1,5})") or 0),
            y=int(part(r", y=(\d{1,5})") or 0),
            direction=part(r", direction=(\w+)\)$"),
            text=part(r", text=(.*)").removesuffix(")"),
            name=part(r"\bname=(\w+)\)$"),
            intent=part(r"^IntentEvent\(intent='(.*)'\)$"),
        )


class Record(Struct):
    event: Event
    event_str: str = ""
    start_state: str | None = None
    stop_state: str | None = None
    tag: str | int = ""


class Node(Struct):
    id: str
    image: str | None = None
    package: str | None = None
    activity: str | None = None


class Summary(Struct):
    event_str: str
    event_id: int = 0


class Edge(Struct):
    source: str = field(name="from")
    to: str
    events: list[Summary] = []


class Graph(Struct):
    nodes: list[Node] = []
    edges: list[Edge] = []
    app_package: str | None = None
    app_main_activity: str | None = None
    device_sdk_version: int | None = None
    device_model_number: str | None = None

    def records(self) -> list[Record]:
        """A launch takes the number of whichever event comes after it."""
        events = [(summary, edge) for edge in self.edges for summary in edge.events]
        events.sort(key=lambda pair: (pair[0].event_id, "am start" not in pair[0].event_str))
        return [
            Record(Event.summed_up_as(summary.event_str), summary.event_str, edge.source, edge.to)
            for summary, edge in events
        ]
