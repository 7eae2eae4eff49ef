"""One replay of some of a recording's steps, and what came of it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from sessions import jobs
from sessions.crashes.minimizing.shrinking import Route, Steps, Stop
from sessions.farm.runs import Run
from sessions.log import screens, store
from sessions.log.actions import Expect
from sessions.log.events import CrashDetected, Verdict
from sessions.log.search_events import Effort, TrialOutcome, TrialPlanned, TrialPlayed
from sessions.log.steps import StepRecord
from sessions.models import Session
from sessions.replay.script import Script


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
    """Queued at once, for a cleaned device."""

    def __init__(
        self, search: Run, device: str, script: Script, steps: Steps, known: Mapping[int, Effort]
    ) -> None:
        started = replace(search.started, kind="trial", device=device, origin=search.stream)
        plan = TrialPlanned(script.recording, steps, tuple(known.items()))
        self._steps = steps
        [self.session] = jobs.submit(
            [jobs.Order(started, script.secrets, [plan])], search.writer.actor
        )

    def result(self, signature: str | None) -> Result:
        """With no signature, any crash will do."""
        jobs.wait(self.session.id)
        self.session.refresh_from_db()
        result = partial(Result, self.session, self._steps)
        records = [step.record for step in self.session.steps.all() if step.record.ms is not None]
        crashes = [crash for record in records for crash in record.crashes]
        if self.session.state != Session.State.FINISHED:
            return result("error", self.session.reason or "It was stopped.")
        played = store.read(self.session.id).get(type="trial_played").event
        assert isinstance(played, TrialPlayed)
        efforts = dict(played.efforts)
        if crash := next((c for c in crashes if signature in (None, c.signature)), None):
            route = tuple(map(_stop_at, efforts, records))
            return result("reproduced", route=route, efforts=efforts, crash=crash)
        if crashes:
            return result("another crash", crashes[0].exception, played.stuck_at)
        if played.verdict == Verdict.ERROR:
            return result("error", played.trouble)
        if played.stuck_at:
            return result("lost its way", played.trouble, played.stuck_at)
        return result("no crash")


def _stop_at(step: int, record: StepRecord) -> Stop:
    """A screen is known by the kinds of widget on it, whatever they say and however many."""
    activity = record.before.window.activity if record.before else None
    hierarchy = screens.hierarchy_of(record.before)
    widgets = frozenset(n.resource_id or n.class_name for n in hierarchy.nodes) if hierarchy else ()
    return Stop(step, (activity, widgets), activity, isinstance(record.action, Expect))
