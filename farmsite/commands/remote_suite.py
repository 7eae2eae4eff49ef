"""Runs `tapdeck replay` on a server."""

import argparse
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from uuid import UUID, uuid4

from devices.errors import TapdeckError
from farmsite.commands import consent
from farmsite.commands.board import Board
from farmsite.commands.client import Client, ConsentNeededError
from farmsite.commands.output import progress
from sessions.log.events import Verdict
from sessions.replay.results import SuiteProgress, SuiteResults

POLL_SECONDS = 0.5


def run(options: argparse.Namespace) -> SuiteResults:
    client, suite = Client(options.server), uuid4()
    client.greet()
    order = {
        "id": str(suite),
        "tag": options.tag,
        "sessions": [] if options.session is None else [options.session],
        "devices": options.on,
        "mode": options.mode,
        "repeat": options.repeat,
        "threshold": options.threshold,
        "bug_reports": options.bug_reports,
        "wipe": options.wipe,
    }
    if options.apk:
        order["build"] = client.upload(options.apk, options.mapping)
    with _cancelling(client, suite):
        _follow(client, _start(client, order))
    results = client.results(suite)
    for replay in results.replays:
        if replay.verdict != Verdict.PASSED:
            name = f"{replay.session_name} on {replay.device}"
            progress(f"See {name} at {client.url}/sessions/{replay.id}/")
    return results


def _start(client: Client, order: dict[str, Any]) -> SuiteProgress:
    try:
        return client.start(order)
    except ConsentNeededError as needed:
        consent.confirm(needed.wipes)
        return client.start(order | {"wipe": True})


def _follow(client: Client, suite: SuiteProgress) -> None:
    progress(f"Started suite {suite.id}.")
    reported = {replay.id: 0 for replay in suite.replays}
    with Board(len(suite.replays)) as board:
        while True:
            for replay in suite.replays:
                if not board.has_bars and replay.steps_done != reported.get(replay.id):
                    progress(f"{replay.name}  {replay.steps_done}/{replay.steps_total}")
                    reported[replay.id] = replay.steps_done
                board.show(replay)
            if suite.ended:
                return
            time.sleep(POLL_SECONDS)
            suite = client.follow(suite.id)


@contextmanager
def _cancelling(client: Client, suite: UUID) -> Iterator[None]:
    """Ctrl+C, or a CI system's SIGTERM, frees the server's devices."""
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt:
        try:
            client.cancel(suite)
            progress(f"Cancelled suite {suite}.")
        except TapdeckError as error:
            progress(f"tapdeck: Could not cancel the suite. {error}")
        raise
    finally:
        signal.signal(signal.SIGTERM, previous)
