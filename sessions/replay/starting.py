"""Checks a request to replay, and starts it on every device at once."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from devices.errors import BadInputError
from sessions import builds, farm, jobs
from sessions.jobs import Run
from sessions.log.actions import TypeText
from sessions.log.events import App, Mode, SessionStarted
from sessions.loop.stage import conduct
from sessions.models import Session
from sessions.replay.replayer import Replayer
from sessions.secrets import Secrets

MAX_DEVICES = 32


def start_replays(
    source: Session,
    devices: Sequence[str],
    *,
    actor: str,
    mode: Mode = "adaptive",
    apks: Sequence[Path] = (),
    bug_reports: bool = False,
) -> list[Session]:
    """Nothing starts unless everything can. Replaying a replay runs its recording again."""
    jobs.end_abandoned()
    recording = Session.objects.get(id=source.source_id or source.id)
    steps = [step.record for step in recording.steps.all()]
    if not steps:
        raise BadInputError(f"“{recording.name}” has no steps to replay.")
    if not 0 < len(devices) <= MAX_DEVICES:
        raise BadInputError(f"Choose from 1 to {MAX_DEVICES} devices.")
    for device in devices:
        farm.catalogue().check(device)
    app = _other_build(recording.app, apks) if apks else recording.app
    store = Secrets(recording.id)
    names = {step.action.secret for step in steps if isinstance(step.action, TypeText)} - {""}
    secrets = {name: store.value(name) for name in sorted(names)}

    replays = []
    for device in devices:
        name = f"{recording.name} on {device}"
        run = Run(
            SessionStarted(
                "replay", name, device, app, recording.id, len(steps), mode, bug_reports
            ),
            actor,
        )
        replays.append(run.start(partial(conduct, run, Replayer(steps, mode, secrets))))
    return replays


def _other_build(recorded: App, apks: Sequence[Path]) -> App:
    app = builds.store(apks, recorded.external_paths)
    if app.package != recorded.package:
        raise BadInputError(f"The APK is {app.package}, but the session is of {recorded.package}.")
    return app
