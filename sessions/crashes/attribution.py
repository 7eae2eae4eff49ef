"""Decides which step a log line or a crash belongs to, by the device's own clock alone."""

import re
from bisect import bisect_right
from dataclasses import dataclass, field

from devices.android.crashes import Crash

SOON_SECONDS = 2.0
_HANDLING_INPUT = re.compile(r"performClick|performLongClick|dispatch(Touch|Key|Pointer)Event")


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

    def suspect(self, crash: Crash) -> int | None:
        """The step before, if the work that it started could as well be what crashed."""
        place = self._place(crash.at)
        if crash.kind == "anr" or crash.at is None or place == 0:
            return None
        soon = crash.at - self.starts[place - 1] < SOON_SECONDS
        in_handler = any(map(_HANDLING_INPUT.search, crash.frames))
        return self.steps[place - 1] if soon and not in_handler else None

    def _place(self, at: float | None) -> int:
        return len(self.steps) - 1 if at is None else max(0, bisect_right(self.starts, at) - 1)
