"""Runs a job from what its log says, so that any host can."""

from sessions import secrets
from sessions.crashes.minimizing.trial_replayer import TrialReplayer
from sessions.farm.berths import Berth
from sessions.farm.runs import Run
from sessions.log import store
from sessions.log.search_events import TrialPlanned
from sessions.loop.stage import conduct
from sessions.recording.recorder import Recorder
from sessions.replay.replayer import Replayer
from sessions.replay.script import Script


def perform(run: Run, berth: Berth, sealed_secrets: str) -> None:
    started, values = run.started, secrets.unseal(sealed_secrets)
    if started.source:
        script = Script.pinned(started.source, started, values)
        conduct(run, berth, Replayer(script, started.mode or "adaptive"))
    elif started.kind == "trial":
        plan = store.read(run.stream)[1].event
        assert isinstance(plan, TrialPlanned)
        trial = TrialReplayer(Script.pinned(plan.recording, started, values), plan)
        conduct(run, berth, trial)
        run.writer.append(trial.account())
    elif started.origin:
        lead_in = Replayer(Script.pinned(started.origin, started, values), "adaptive")
        Recorder(run, lead_in).record(berth)
    else:
        Recorder(run).record(berth)
