"""Finds the way, through what earlier runs saw, to events that lead somewhere not yet reached."""

from collections import Counter
from collections.abc import Collection

from sessions.explore.strategies.fastbot.hyper_events import HyperEvent
from sessions.explore.strategies.fastbot.model import Model

PATIENCE = 3  # uses of an event on the way, with no new activity to show for them
TRIES_PER_GOAL = 4  # in a run; the event may need a form filled in, or the app may have changed


class Routes:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._reached = 0
        self._tries: Counter[HyperEvent] = Counter()  # since an activity was last reached
        self._goal_tries: Counter[HyperEvent] = Counter()
        self._distances: dict[HyperEvent, int] | None = None

    def nearest(self, events: Collection[HyperEvent], visited: Collection[str]) -> list[HyperEvent]:
        """Those of the events that are fewest steps from a goal. Empty if none leads to one."""
        if len(visited) != self._reached:
            self._reached, self._distances = len(visited), None
            self._tries.clear()
        if self._distances is None:
            self._distances = self._measure(visited)
        known = {e: self._distances[e] for e in events if e in self._distances}
        least = min(known.values(), default=0)
        return [event for event, distance in known.items() if distance == least]

    def note_taken(self, event: HyperEvent) -> None:
        self._tries[event] += 1
        if self._distances and self._distances[event] == 0:
            self._goal_tries[event] += 1
        if not self._is_open(event):
            self._distances = None

    def _is_open(self, event: HyperEvent) -> bool:
        return self._tries[event] < PATIENCE and self._goal_tries[event] < TRIES_PER_GOAL

    def _measure(self, visited: Collection[str]) -> dict[HyperEvent, int]:
        model = self._model
        goals = [e for e in model.outcomes if model.expectation(e, visited) and self._is_open(e)]
        distances = dict.fromkeys(goals, 0)
        for event in goals:
            for earlier in model.revealers.get(event, ()):
                if earlier not in distances and self._tries[earlier] < PATIENCE:
                    distances[earlier] = distances[event] + 1
                    goals.append(earlier)
        return distances
