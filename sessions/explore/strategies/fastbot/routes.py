"""Leads to what earlier runs reached and this one has not, and to what they left untried."""

from collections import Counter
from collections.abc import Collection

from sessions.explore.strategies.fastbot.hyper_events import HyperEvent
from sessions.explore.strategies.fastbot.model import Model

PATIENCE = 3  # uses of an event on the way, with no goal to show for them
TRIES_PER_GOAL = 4  # in a run; the event may need a form filled in, or the app may have changed


class Routes:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._left_over = model.untried()
        self._activities: set[str] = set()
        self._stack: list[tuple[str, Collection[HyperEvent]]] = []  # as Android's probably is
        self._tries: Counter[HyperEvent] = Counter()
        self._goal_tries: Counter[HyperEvent] = Counter()
        self._distances: dict[HyperEvent, int] | None = None

    def arrive(self, by: HyperEvent | None, activity: str, events: Collection[HyperEvent]) -> None:
        names = [name for name, _ in self._stack]
        # Where Back or Up leads depends on the way that we came, so it is part of no route.
        if by and activity not in names[:-1]:
            for revealed in (event for event in events if event not in self._stack[-1][1]):
                self._model.record_revealing(by, revealed)
        if activity in names:
            del self._stack[names.index(activity) :]
        self._stack.append((activity, events))
        if activity not in self._activities or (by and self._measured().get(by) == 0):
            self._note_goal(by, is_news=activity not in self._activities)
            self._activities.add(activity)

    def way(self, back: HyperEvent | None) -> list[HyperEvent]:
        """The events here that are fewest steps from a goal; or Back, if there were some before."""
        distances = self._measured()
        here = {event: distances[event] for event in self._stack[-1][1] if event in distances}
        if here:
            return [event for event, steps in here.items() if steps == min(here.values())]
        behind = any(event in distances for _, events in self._stack[:-1] for event in events)
        return [back] if back and behind and self._tries[back] < PATIENCE else []

    def note_taken(self, event: HyperEvent) -> None:
        self._tries[event] += 1
        if self._tries[event] >= PATIENCE:
            self._distances = None

    def _note_goal(self, event: HyperEvent | None, *, is_news: bool) -> None:
        if event:
            self._goal_tries[event] += 1
        if is_news or event not in self._model:
            self._tries.clear()
        self._distances = None

    def _measured(self) -> dict[HyperEvent, int]:
        if self._distances is None:
            model = self._model
            goals = [
                event for event in model.events() if model.expectation(event, self._activities)
            ]
            goals += [event for event in self._left_over if event not in model]
            queue = [goal for goal in goals if self._goal_tries[goal] < TRIES_PER_GOAL]
            self._distances = distances = dict.fromkeys(queue, 0)
            for event in queue:
                for earlier in model.revealers(event):
                    if earlier not in distances and self._tries[earlier] < PATIENCE:
                        distances[earlier] = distances[event] + 1
                        queue.append(earlier)
        return self._distances
