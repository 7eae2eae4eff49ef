"""Follows running replays from a terminal."""

import getpass
import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from farmsite.commands.board import Board
from farmsite.commands.output import progress
from sessions import jobs
from sessions.models import Session
from sessions.replay import suites

POLL_SECONDS = 0.2


def actor() -> str:
    """Who the log says ran a command."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # containers often run under a user id that has no name
        return "command line"


@contextmanager
def stopping_cleanly() -> Iterator[None]:
    """Ctrl+C, or a CI system's SIGTERM, still puts the devices' settings back."""
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        jobs.stop_all()
        signal.signal(signal.SIGTERM, previous)


def follow(replays: Sequence[Session], *, each_step: bool) -> None:
    """Reports progress until every replay has ended, and leaves each of them up to date."""
    reported = {replay.id: 0 for replay in replays}
    running = list(replays)
    with Board(len(replays)) as board:
        while running:
            jobs.wait(running[0].id, POLL_SECONDS)
            for replay in list(running):
                ended = jobs.wait(replay.id, 0)
                replay.refresh_from_db()
                now = suites.progress_of(replay)
                if each_step and not board.has_bars:
                    _report_steps(replay, reported[replay.id], now.steps_done)
                reported[replay.id] = now.steps_done
                board.show(now)
                if ended:
                    running.remove(replay)


def _report_steps(replay: Session, after: int, up_to: int) -> None:
    for step in replay.steps.filter(index__gt=after, index__lte=up_to).defer("data"):
        count = f"{step.index}/{replay.source_steps}"
        progress(f"{replay.device}  {count:>7}  {step.verdict:8}  {step.title}")
