"""N-step Sarsa: what each hyper-event has been worth in this run."""

from collections import defaultdict, deque

from sessions.explore.strategies.fastbot.hyper_events import HyperEvent

STEPS = 5
DISCOUNT = 0.8
RATES = ((100_000, 0.25), (50_000, 0.3), (20_000, 0.4), (0, 0.5))  # past so many updates


class Sarsa:
    def __init__(self) -> None:
        self.values: defaultdict[HyperEvent, float] = defaultdict(float)
        self._window: deque[tuple[HyperEvent, float]] = deque(maxlen=STEPS)
        self._updates = 0

    def learn(self, event: HyperEvent, reward: float, following: HyperEvent) -> None:
        """Updates the oldest event in the window, even before the window is full."""
        self._window.append((event, reward))
        self._updates += 1
        gain = self.values[following]
        for _, earned in reversed(self._window):
            gain = earned + DISCOUNT * gain
        rate = next(rate for past, rate in RATES if self._updates > past)
        oldest, _ = self._window[0]
        self.values[oldest] += rate * (gain - self.values[oldest])
