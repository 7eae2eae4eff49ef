"""Decides which step a log line or a crash belongs to, by the device's own clock alone."""

from bisect import bisect_right
from dataclasses import dataclass, field

from devices.android.crashes import Crash


@dataclass
class StepClock:
    steps: list[int] = field(default_factory=list)
    starts: list[float] = field(default_factory=list)
    silent: set[int] = field(default_factory=set)  # steps after which the app did not answer

    def begin(self, step: int, at: float) -> None:
        self.steps.append(step)
        self.starts.append(at)

    def withdraw(self) -> None:
        """The step that began last did not happen after all."""
        del self.steps[-1], self.starts[-1]

    def step_at(self, at: float | None) -> int:
        return self.steps[self._place(at)]

    def culprit(self, crash: Crash) -> int:
        place = self._place(crash.at)
        if crash.kind == "anr" and crash.at is not None:
            # Android starts counting at the first input that goes unanswered, which is often the
            # one after the input that blocked the app.
            earliest = max(0, self._place(crash.at - crash.waited) - 1)
            while place > earliest and self.steps[place - 1] in self.silent:
                place -= 1
        return self.steps[place]

    def _place(self, at: float | None) -> int:
        return len(self.steps) - 1 if at is None else max(0, bisect_right(self.starts, at) - 1)
