"""What is remembered from run to run: where each hyper-event has led, and how often."""

from collections import Counter
from collections.abc import Collection, Container

from sessions.explore.strategies.fastbot.hyper_events import HyperEvent

REVEALED_BY = "<"  # before an event's name, it counts events instead of activities


class Model:
    def __init__(self) -> None:
        self.outcomes: dict[HyperEvent, Counter[str]] = {}  # by activity

    def __contains__(self, event: HyperEvent) -> bool:
        return event in self.outcomes

    def record(self, event: HyperEvent, activity: str) -> None:
        self.outcomes.setdefault(event, Counter())[activity] += 1

    def record_revealing(self, event: HyperEvent, revealed: HyperEvent) -> None:
        if event not in self.revealers(revealed):
            self.record(REVEALED_BY + revealed, event)

    def revealers(self, event: HyperEvent) -> Collection[HyperEvent]:
        """The events that have brought this one onto the screen."""
        return self.outcomes.get(REVEALED_BY + event, ())

    def untried(self) -> list[HyperEvent]:
        """Those that have been seen, but never used."""
        seen = (name.removeprefix(REVEALED_BY) for name in self.outcomes)
        return [event for event in seen if event not in self]

    def events(self) -> list[HyperEvent]:
        return [name for name in self.outcomes if not name.startswith(REVEALED_BY)]

    def expectation(self, event: HyperEvent, visited: Container[str]) -> float:
        """E(e): the chance that it leads to an activity that is not among those visited."""
        if not (counts := self.outcomes.get(event)):
            return 0
        return sum(n for activity, n in counts.items() if activity not in visited) / counts.total()
