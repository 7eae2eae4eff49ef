"""Chooses by the model while a screen has something untried, and then by what Sarsa has learnt."""

import math
from collections import Counter
from collections.abc import Collection
from random import Random

from sessions.explore.scenes import BACK, Choice, Scene
from sessions.explore.strategies.fastbot.hyper_events import HyperEvent, Labels, hyper_events
from sessions.explore.strategies.fastbot.model import Model
from sessions.explore.strategies.fastbot.routes import Routes
from sessions.explore.strategies.fastbot.sarsa import Sarsa

TEMPERATURE = 0.1
PRIORITIES = {"click": 44, "back": 6}  # among events that the model lacks
OTHER_PRIORITY = 32
OPTIMISM = 5  # about the reward for reaching a new screen


class FastbotStrategy:
    def __init__(self, random: Random, labels: Labels, model: Model) -> None:
        self.why = ""
        self.sarsa = Sarsa()
        self._random = random
        self._labels = labels
        self._model = model
        self._activities: set[str] = set()
        self._visits: Counter[frozenset[HyperEvent]] = Counter()
        self._uses: Counter[HyperEvent] = Counter()
        self._last: HyperEvent | None = None
        self._last_events: Collection[HyperEvent] = ()
        self._routes = Routes(model)

    def choose(self, scene: Scene) -> Choice:
        events = hyper_events(scene, self._labels)
        self._activities.add(scene.activity)
        self._visits[frozenset(events)] += 1
        self.why, event = self._select(events)
        if self._last:
            self.sarsa.learn(self._last, self._reward(self._last, events), event)
            self._model.record(self._last, scene.activity)
            for revealed in (other for other in events if other not in self._last_events):
                self._model.record_revealing(self._last, revealed)
        self._uses[event] += 1
        self._last, self._last_events = event, events
        return self._random.choice(events[event])

    def interrupt(self) -> None:
        self._last = None

    @property
    def states(self) -> int:
        return len(self._visits)

    def _select(self, events: dict[HyperEvent, list[Choice]]) -> tuple[str, HyperEvent]:
        unused = [event for event in events if not self._uses[event]]
        if unknown := [event for event in unused if event not in self._model]:
            weights = [PRIORITIES.get(events[e][0].verb, OTHER_PRIORITY) for e in unknown]
            return "New to the model", self._random.choices(unknown, weights)[0]
        widgets = [event for event in unused if events[event] != [BACK]]
        if hopes := {event: hope for event in widgets if (hope := self._expectation(event))}:
            return "It has led to an activity not yet reached", self._softmax(hopes)
        if nearest := self._routes.nearest(events, self._activities):
            self._routes.note_taken(event := self._random.choice(nearest))
            return "On the way to an activity not yet reached", event
        if unused:
            return "Not yet tried in this run", self._random.choice(widgets or unused)
        return "By what it has been worth", self._softmax({e: self._score(e) for e in events})

    def _score(self, event: HyperEvent) -> float:
        """By Q alone it would stay in a loop that once paid, as no other event gets to earn."""
        return (self.sarsa.values[event] + OPTIMISM) / math.sqrt(self._uses[event] + 1)

    def _reward(self, event: HyperEvent, reached: Collection[HyperEvent]) -> float:
        unused = (other for other in reached if not self._uses[other])
        worth = sum(0.5 if other in self._model else 1 for other in unused)
        worth += sum(map(self._expectation, reached))
        own = self._expectation(event) / math.sqrt(self._uses[event] + 1)
        return own + worth / math.sqrt(self._visits[frozenset(reached)] + 1)

    def _expectation(self, event: HyperEvent) -> float:
        return self._model.expectation(event, self._activities)

    def _softmax(self, scores: dict[HyperEvent, float]) -> HyperEvent:
        best = max(scores.values())
        weights = [math.exp((score - best) / TEMPERATURE) for score in scores.values()]
        return self._random.choices(list(scores), weights)[0]
