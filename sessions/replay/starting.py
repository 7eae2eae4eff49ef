"""Checks a request to replay, and starts it on every device at once."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from devices.errors import BadInputError
from sessions import builds, farm, jobs
from sessions.jobs import Run
from sessions.log.events import App, Mode, SessionStarted
from sessions.loop.stage import conduct
from sessions.models import Session
from sessions.replay.replayer import Replayer
from sessions.replay.script import Script

MAX_DEVICES = 32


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
    """Nothing starts unless everything can. Replaying a replay runs its recording again."""
    jobs.end_abandoned()
    recording = Session.objects.get(id=source.source_id or source.id)
    if not recording.step_count:
        raise BadInputError(f"“{recording.name}” has no steps to replay.")
    if not 0 < len(devices) <= MAX_DEVICES:
        raise BadInputError(f"Choose from 1 to {MAX_DEVICES} devices.")
    if threshold is not None and not 0 <= threshold <= 100:
        raise BadInputError("A threshold is a percentage, from 0 to 100.")
    for device in devices:
        farm.catalogue().check(device)
    app = _other_build(recording.app, apks) if apks else recording.app
    script = Script.of(recording)
    replays = []
    for device in devices:
        started = SessionStarted(
            "replay",
            f"{recording.name} on {device}",
            device,
            app,
            source=recording.id,
            source_steps=len(script.lines),
            mode=mode,
            bug_reports=bug_reports,
            amendments=script.amendments,
            threshold=threshold,
            baselines=script.baselines.position,
        )
        run = Run(started, actor)
        replays.append(run.start(partial(conduct, run, Replayer(script, mode))))
    return replays


def _other_build(recorded: App, apks: Sequence[Path]) -> App:
    app = builds.store(apks, recorded.external_paths)
    if app.package != recorded.package:
        raise BadInputError(f"The APK is {app.package}, but the session is of {recorded.package}.")
    return app
