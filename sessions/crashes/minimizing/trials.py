"""One replay of some of a recording's steps, and what came of it."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

from sessions import jobs
from sessions.crashes.minimizing.shrinking import Route, Steps, Stop
from sessions.jobs import Run
from sessions.log import screens
from sessions.log.actions import Expect
from sessions.log.events import CrashDetected, SessionStarted, Verdict
from sessions.log.search_events import TrialOutcome
from sessions.log.steps import StepRecord
from sessions.loop.moves import Move
from sessions.loop.stage import Stage, conduct
from sessions.models import Session
from sessions.replay.replayer import Replayer
from sessions.replay.script import Line, Script
from sessions.replay.seeking import GRACE_SECONDS, PATIENCE_SECONDS, Seeker

SLOWER = 2  # how much longer than in the whole session a trial waits for a widget


@dataclass(frozen=True)
class Effort:
    """What it took to reach a step's widget when the whole session was replayed."""

    seconds: float
    revealed: bool


class TrialReplayer(Replayer):
    """Tries no harder than the whole session had to, since most widgets that are absent stay so.

    That also keeps a step such as opening the drawer in the result, for a person to follow.
    """

    def __init__(self, script: Script, steps: Steps, known: Mapping[int, Effort]) -> None:
        super().__init__(replace(script, lines=[script.lines[s - 1] for s in steps]), "adaptive")
        self.efforts: dict[int, Effort] = {}  # of the steps that were performed
        self.stuck_at: int | None = None
        self.verdict = Verdict.PASSED
        self._steps = steps
        self._known = known
        self._seekers: list[Seeker] = []

    def _step(self, stage: Stage, line: Line) -> Iterator[Move]:
        began, self._seekers = time.monotonic(), []
        for move in super()._step(stage, line):
            revealed = any(seeker.revealed for seeker in self._seekers)
            self.efforts[self._steps[self._index - 1]] = Effort(time.monotonic() - began, revealed)
            yield move

    def _seeker(self, stage: Stage, patience: float = PATIENCE_SECONDS) -> Seeker:
        step, reveals = self._steps[self._index - 1], True
        if effort := self._known.get(step):
            # It may have to sit out a wait that used to fall to a step that is now left out.
            since = self._steps[self._index - 2] if self._index > 1 else 0
            waited = max(e.seconds for s, e in self._known.items() if since < s <= step)
            patience, reveals = min(patience, GRACE_SECONDS + SLOWER * waited), effort.revealed
        self._seekers.append(Seeker(stage, self._judge.conclude, patience, reveals=reveals))
        return self._seekers[-1]

    def _stop(self, stage: Stage, verdict: Verdict, reason: str) -> None:
        super()._stop(stage, verdict, reason)
        self.verdict, self.stuck_at = verdict, self._steps[self._index - 1]


@dataclass(frozen=True)
class Result:
    session: Session
    tried: Steps
    outcome: TrialOutcome
    reason: str = ""
    stuck_at: int | None = None
    route: Route = ()
    efforts: Mapping[int, Effort] | None = None
    crash: CrashDetected | None = None


class Trial:
    """Starts at once, on a cleaned device."""

    def __init__(
        self, search: Run, device: str, script: Script, steps: Steps, known: Mapping[int, Effort]
    ) -> None:
        name, app = search.started.name, search.started.app
        started = SessionStarted("trial", name, device, app, origin=search.stream)
        run = Run(started, search.writer.actor)
        self._steps = steps
        self._replayer = TrialReplayer(script, steps, known)
        self.session = run.start(partial(conduct, run, self._replayer))

    def result(self, signature: str | None) -> Result:
        """With no signature, any crash will do."""
        jobs.wait(self.session.id)
        self.session.refresh_from_db()
        replayer, result = self._replayer, partial(Result, self.session, self._steps)
        records = [step.record for step in self.session.steps.all() if step.record.ms is not None]
        crashes = [crash for record in records for crash in record.crashes]
        if self.session.state != Session.State.FINISHED:
            return result("error", self.session.reason or "It was stopped.")
        if crash := next((c for c in crashes if signature in (None, c.signature)), None):
            route = tuple(map(_stop_at, replayer.efforts, records))
            return result("reproduced", route=route, efforts=replayer.efforts, crash=crash)
        if crashes:
            return result("another crash", crashes[0].exception, replayer.stuck_at)
        if replayer.verdict == Verdict.ERROR:
            return result("error", replayer.trouble)
        if replayer.stuck_at:
            return result("lost its way", replayer.trouble, replayer.stuck_at)
        return result("no crash")


def _stop_at(step: int, record: StepRecord) -> Stop:
    """A screen is known by the kinds of widget on it, whatever they say and however many."""
    activity = record.before.window.activity if record.before else None
    hierarchy = screens.hierarchy_of(record.before)
    widgets = frozenset(n.resource_id or n.class_name for n in hierarchy.nodes) if hierarchy else ()
    return Stop(step, (activity, widgets), activity, isinstance(record.action, Expect))
