"""Waits on a screen that has nothing to use: a splash, or a web page that is still empty."""

import time

from sessions.explore.offers import verbs_of
from sessions.log.actions import Launch
from sessions.loop import symptoms
from sessions.loop.moves import Move
from sessions.loop.stage import Stage

STARTING_SECONDS = 15.0
OTHER_SECONDS = 3.0
POLL_SECONDS = 0.1


class Splashes:
    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._bare: set[str | None] = set()  # activities that stayed so

    def wait_out(self, last_move: Move | None) -> None:
        stage, crashes = self._stage, self._stage.log.crashes
        is_starting = last_move is None or isinstance(last_move.action, Launch)
        deadline = time.monotonic() + (STARTING_SECONDS if is_starting else OTHER_SECONDS)
        while self._is_bare() and stage.log.crashes == crashes:
            if time.monotonic() > deadline:
                self._bare.add(stage.snapshot.window.activity)
                return
            stage.run.pause(POLL_SECONDS)
            stage.observe_again()

    def _is_bare(self) -> bool:
        snapshot = self._stage.snapshot
        return (
            symptoms.shows(snapshot, self._stage.app.package)
            and snapshot.window.activity not in self._bare
            and snapshot.hierarchy is not None
            and not any(map(verbs_of, snapshot.hierarchy.nodes))
        )
