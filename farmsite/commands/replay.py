import argparse
import sys
from pathlib import Path
from typing import Any, get_args

from devices.errors import BadInputError
from farmsite.commands import following
from farmsite.commands.output import Exit, add_json_option, print_json, print_table, progress
from sessions import farm
from sessions.log.events import Mode, Verdict
from sessions.models import Session
from sessions.replay.junit import junit_xml
from sessions.replay.starting import start_replays

MAX_REPEAT = 1000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("session", metavar="SESSION", help="a session's name or id")
    parser.add_argument(
        "--on",
        action="append",
        required=True,
        metavar="DEVICE",
        help="a serial, a configured name or sim:api=34,size=1080x2400,dpi=420; may be repeated",
    )
    parser.add_argument(
        "--apk",
        action="append",
        type=Path,
        default=[],
        metavar="FILE",
        help="install this build instead of the recorded one; repeat it for splits",
    )
    parser.add_argument("--mode", choices=get_args(Mode), default="adaptive")
    parser.add_argument("--repeat", type=int, default=1, metavar="N", help="replays per device")
    parser.add_argument("--junit", type=Path, metavar="FILE", help="write a JUnit XML report")
    parser.add_argument(
        "--wipe",
        action="store_true",
        help="do not ask before first wiping the app's data on an attached device",
    )
    parser.add_argument(
        "--bug-report", action="store_true", help="take Android's full bug report after a crash"
    )
    parser.add_argument(
        "--threshold",
        type=float,
        metavar="PERCENT",
        help="call a screen changed only when its colours or features differ by more than this",
    )
    add_json_option(parser)


def run(options: argparse.Namespace) -> Exit:
    if not 1 <= options.repeat <= MAX_REPEAT:
        raise BadInputError(f"--repeat takes a number from 1 to {MAX_REPEAT}.")
    source = Session.objects.named(options.session)
    if options.junit and (options.junit.is_dir() or not options.junit.parent.is_dir()):
        raise BadInputError(f"Cannot write {options.junit}: it is a folder, or in a missing one.")
    if not options.wipe:
        _confirm_wiping(source.app.package, options.on)
    rounds = []
    with following.stopping_cleanly():
        for _ in range(options.repeat):
            rounds.append(
                start_replays(
                    source,
                    options.on,
                    actor=following.actor(),
                    mode=options.mode,
                    apks=options.apk,
                    bug_reports=options.bug_report,
                    threshold=options.threshold,
                )
            )
            following.follow(rounds[-1], each_step=True)
    replays = [replay for on_one_device in zip(*rounds, strict=True) for replay in on_one_device]
    if options.json:
        print_json({"replays": [_as_json(replay) for replay in replays]})
    else:
        print_table(
            ["ID", "DEVICE", "VERDICT", "FIRST FINDING"],
            [(r.id.hex[:8], r.device, r.verdict, _first_finding(r)) for r in replays],
        )
    if options.junit:
        try:
            options.junit.write_bytes(junit_xml(replays))
        except OSError as error:
            raise BadInputError(f"Cannot write {options.junit}: {error.strerror}.") from error
    return _exit_status(replays)


def _confirm_wiping(package: str, devices: list[str]) -> None:
    for device in farm.never_wiped(package, devices):
        warning = f"Replaying wipes the data of {package} on {device}."
        if not sys.stdin.isatty():
            raise BadInputError(f"{warning} Pass --wipe to agree.")
        progress(f"{warning} Go on? [y/N]")
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise BadInputError("Nothing was replayed.")


def _as_json(replay: Session) -> dict[str, Any]:
    return {
        "id": str(replay.id),
        "device": replay.device,
        "verdict": replay.verdict,
        "reason": replay.reason,
        "steps": list(replay.steps.values("index", "verdict", "title", "explanation")),
    }


def _first_finding(replay: Session) -> str:
    step = replay.steps.filter(verdict=replay.verdict).first()
    if replay.reason or step is None or replay.verdict == Verdict.PASSED:
        return replay.reason
    return f"Step {step.index}, {step.title}: {step.explanation}"


def _exit_status(replays: list[Session]) -> Exit:
    for replay in replays:
        if replay.reason:
            progress(f"tapdeck: {replay.device}: {replay.reason}")
    if any(replay.bad_input for replay in replays):
        return Exit.BAD_INPUT
    verdicts = {replay.verdict for replay in replays}
    if Verdict.ERROR in verdicts:
        return Exit.INFRASTRUCTURE
    return Exit.FINE if verdicts == {Verdict.PASSED} else Exit.FINDING
