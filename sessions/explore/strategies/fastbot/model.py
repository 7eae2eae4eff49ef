"""What is remembered from run to run: where each hyper-event has led, and how often."""

from collections import Counter
from collections.abc import Container

from sessions.explore.strategies.fastbot.hyper_events import HyperEvent


class Model:
    def __init__(self) -> None:
        self.outcomes: dict[HyperEvent, Counter[str]] = {}  # by activity
        self.revealers: dict[HyperEvent, list[HyperEvent]] = {}  # which brought each into view

    def __contains__(self, event: HyperEvent) -> bool:
        return event in self.outcomes

    def record(self, event: HyperEvent, activity: str) -> None:
        self.outcomes.setdefault(event, Counter())[activity] += 1

    def record_revealing(self, event: HyperEvent, revealed: HyperEvent) -> None:
        if event not in (known := self.revealers.setdefault(revealed, [])):
            known.append(event)

    def expectation(self, event: HyperEvent, visited: Container[str]) -> float:
        """E(e): the chance that it leads to an activity that is not among those visited."""
        if not (counts := self.outcomes.get(event)):
            return 0
        return sum(n for activity, n in counts.items() if activity not in visited) / counts.total()
