"""Runs a job from what its log says, so that any host can."""

from typing import TypeVar

from sessions import secrets
from sessions.crashes.minimizing.trial_replayer import TrialReplayer
from sessions.explore.explorer import Explorer
from sessions.farm.berths import Berth
from sessions.farm.runs import Run
from sessions.following.follower import follow
from sessions.log import store
from sessions.log.explore_events import ExplorationPlanned
from sessions.log.search_events import TrialPlanned
from sessions.loop.conducting import conduct
from sessions.recording.recorder import Recorder
from sessions.replay.replayer import Replayer
from sessions.replay.script import Script

Plan = TypeVar("Plan", ExplorationPlanned, TrialPlanned)


def perform(run: Run, berth: Berth, sealed_secrets: str) -> None:
    started, values = run.started, secrets.unseal(sealed_secrets)
    if started.source and started.follows:
        follow(started.source, run, berth)
    elif started.source:
        script = Script.pinned(started.source, started, values)
        conduct(run, berth, Replayer(script, started.mode or "adaptive"))
    elif started.kind == "trial":
        plan = _plan(run, TrialPlanned)
        trial = TrialReplayer(Script.pinned(plan.recording, started, values), plan)
        conduct(run, berth, trial)
        run.writer.append(trial.account())
    elif started.kind == "exploration":
        conduct(run, berth, Explorer(_plan(run, ExplorationPlanned), _lead_in(run, values)))
    else:
        Recorder(run, _lead_in(run, values)).record(berth)


def _lead_in(run: Run, values: dict[str, str]) -> Replayer | None:
    origin = run.started.origin
    return Replayer(Script.pinned(origin, run.started, values), "adaptive") if origin else None


def _plan(run: Run, kind: type[Plan]) -> Plan:
    plan = store.read(run.stream)[1].event
    assert isinstance(plan, kind)
    return plan
