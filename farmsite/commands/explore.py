import argparse
from pathlib import Path

from devices.errors import BadInputError, TapdeckError
from farmsite.commands import consent, following
from farmsite.commands.output import Exit, add_json_option, print_json
from sessions import builds, jobs
from sessions.explore.starting import start_explorations
from sessions.log.explore_events import ExplorationPlanned
from sessions.models import Session


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--on", action="append", required=True, metavar="DEVICE")
    parser.add_argument("--app", default="org.tapdeck.notes", metavar="PACKAGE")
    parser.add_argument("--apk", action="append", type=Path, default=[], metavar="FILE")
    parser.add_argument("--strategy", default="random")
    parser.add_argument("--steps", type=int, default=100, metavar="N")
    parser.add_argument("--seed", type=int, default=0, metavar="N")
    parser.add_argument("--prelude", metavar="SESSION")
    consent.add_option(parser)
    add_json_option(parser)


def run(options: argparse.Namespace) -> Exit:
    plan = ExplorationPlanned(options.strategy, options.seed, options.steps)
    app = builds.chosen(options.app, options.apk)
    prelude = Session.objects.named(options.prelude) if options.prelude else None
    with following.stopping_cleanly():
        sessions = start_explorations(
            plan, options.on, app, actor=following.actor(), prelude=prelude
        )
        for session in sessions:
            jobs.wait(session.id)
    session.refresh_from_db()
    if session.reason:
        raise (BadInputError if session.bad_input else TapdeckError)(session.reason)
    print_json({"session": str(session.id), "steps": session.step_count})
    return Exit.FINE
