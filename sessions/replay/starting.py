"""Checks a request to replay, and starts it on every device at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from uuid import UUID

from msgspec.structs import replace

from devices.errors import BadInputError
from sessions import builds, farm, jobs
from sessions.jobs import Run
from sessions.log.events import App, Mode, SessionStarted
from sessions.loop.stage import conduct
from sessions.models import Session
from sessions.replay.replayer import Replayer
from sessions.replay.script import Script

MAX_DEVICES = 32
TURN_POLL_SECONDS = 1.0

Turn = Callable[[float], bool]  # waits up to so many seconds, and says whether it has come


@dataclass(frozen=True)
class Plan:
    """A replay that has been checked, and can be started any number of times."""

    started: SessionStarted
    script: Script

    def with_build(self, build: App) -> "Plan":
        recorded = self.started.app
        if build.package != recorded.package:
            raise BadInputError(
                f"The APK is {build.package}, but the session is of {recorded.package}."
            )
        app = replace(build, external_paths=recorded.external_paths)
        return Plan(replace(self.started, app=app), self.script)


def start_replays(
    source: Session,
    devices: Sequence[str],
    *,
    actor: str,
    mode: Mode = "adaptive",
    apks: Sequence[Path] = (),
    bug_reports: bool = False,
    threshold: float | None = None,
) -> list[Session]:
    """Nothing starts unless everything can."""
    plans = plan([source], devices, mode=mode, bug_reports=bug_reports, threshold=threshold)
    if apks:
        build = builds.store(apks, ())
        plans = [one.with_build(build) for one in plans]
    return [start(one, actor) for one in plans]


def plan(
    sources: Sequence[Session],
    devices: Sequence[str],
    *,
    mode: Mode,
    bug_reports: bool,
    threshold: float | None,
    suite: UUID | None = None,
) -> list[Plan]:
    """Each session on each device. Replaying a replay runs its recording again."""
    jobs.end_abandoned()
    recordings = dict.fromkeys(map(_recording_of, sources))
    if not 0 < len(devices) <= MAX_DEVICES:
        raise BadInputError(f"Choose from 1 to {MAX_DEVICES} devices.")
    if threshold is not None and not 0 <= threshold <= 100:
        raise BadInputError("A threshold is a percentage, from 0 to 100.")
    for device in devices:
        farm.catalogue().find(device)
    plans = []
    for recording in recordings:
        script = Script.of(recording)
        for device in devices:
            started = SessionStarted(
                "replay",
                f"{recording.name} on {device}",
                device,
                recording.app,
                source=recording.id,
                source_steps=len(script.lines),
                mode=mode,
                bug_reports=bug_reports,
                amendments=script.amendments,
                threshold=threshold,
                baselines=script.baselines.position,
                suite=suite,
            )
            plans.append(Plan(started, script))
    return plans


def start(plan: Plan, actor: str, turn: Turn | None = None) -> Session:
    """With a `turn`, it does not ask for the device until that has come."""
    run = Run(plan.started, actor)

    def work() -> None:
        while turn and not turn(TURN_POLL_SECONDS):
            run.check()
        run.check()
        conduct(run, Replayer(plan.script, plan.started.mode or "adaptive"))

    return run.start(work)


def _recording_of(source: Session) -> Session:
    recording = Session.objects.filter(id=source.recording_id).first()
    if recording is None:
        raise BadInputError(f"The recording behind “{source.name}” has been deleted.")
    if not recording.step_count:
        raise BadInputError(f"“{recording.name}” has no steps to replay.")
    return recording
