"""Tells a terminal how explorations are going, and what they found."""

import shlex
import time
from collections.abc import Sequence

from farmsite.commands.output import print_json, printable, progress
from sessions import jobs
from sessions.explore.outcome import Outcome
from sessions.models import Session

PROGRESS_SECONDS = 5.0


def follow(sessions: Sequence[Session]) -> None:
    began = time.monotonic()
    for awaited in sessions:
        while not jobs.wait(awaited.id, PROGRESS_SECONDS):
            jobs.watch_over()
            live = Session.objects.filter(id__in=[s.id for s in sessions], ended_at=None)
            for session in live.originals():
                progress(f"{time.monotonic() - began:5.0f} s  {_counts(Outcome.of(session))}")


def report(outcomes: Sequence[Outcome], *, as_json: bool) -> None:
    if as_json:
        print_json(_summary(outcomes) | {"explorations": [_details(one) for one in outcomes]})
        return
    for outcome in outcomes:
        print(*map(printable, _lines(outcome)), sep="\n")


def _counts(outcome: Outcome) -> str:
    session, coverage = outcome.session, outcome.coverage
    activities = str(len(coverage.reached))
    if coverage.declared:
        activities = f"{coverage.covered} of {len(coverage.declared)}"
    return (
        f"{session.name}  steps: {session.step_count}  screens: {coverage.screens}  "
        f"activities: {activities}  crashes: {len(outcome.crashes)}"
    )


def _lines(outcome: Outcome) -> list[str]:
    session, summed = outcome.session, outcome.summed
    lines = [f"{_counts(outcome)}  in {summed.seconds:.1f} s"]
    lines += [f"  Not reached: {name}" for name in outcome.coverage.unreached]
    lines += [f"  Widgets matched by {rule}: {count}" for rule, count in outcome.rule_counts]
    lines += [f"  Step {crash.step}: {crash.group}" for crash in outcome.distinct_crashes]
    lines += [f"  Follower {one.device}: {one.verdict}" for one in outcome.followers]
    if outcome.crashes:
        step = str(outcome.crashes[0].step)
        command = ["tapdeck", "minimize", session.name, "--step", step, "--on", session.device]
        lines.append(f"To shorten the first: {shlex.join(command)}")
    elif len(outcome.coverage.reached) == 1 and outcome.coverage.unreached and not session.origin:
        lines.append("If the app needs signing in, record that, and give it as --prelude.")
    return lines


def _summary(outcomes: Sequence[Outcome]) -> dict[str, object]:
    reached = (name for outcome in outcomes for name in outcome.coverage.reached)
    return {
        "session": str(outcomes[0].session.id),
        "steps": sum(outcome.summed.steps for outcome in outcomes),
        "states": max(outcome.summed.states for outcome in outcomes),
        "activities": list(dict.fromkeys(reached)),
        "crashes": sum(len(outcome.crashes) for outcome in outcomes),
        "seconds": max(outcome.summed.seconds for outcome in outcomes),
    }


def _details(outcome: Outcome) -> dict[str, object]:
    return _summary([outcome]) | {
        "name": outcome.session.name,
        "device": outcome.session.device,
        "unreached": outcome.coverage.unreached,
        "findings": [
            {"step": c.step, "kind": c.group.kind, "title": c.group.title, "signature": c.group_id}
            for c in outcome.crashes
        ],
        "followers": [
            {"id": str(one.id), "device": one.device, "verdict": one.verdict}
            for one in outcome.followers
        ],
        "rules": [{"rule": rule, "widgets": count} for rule, count in outcome.rule_counts],
    }
