"""Makes the strategy that a plan names."""

from collections.abc import Iterator
from contextlib import contextmanager
from random import Random

from sessions.explore.scenes import Strategy
from sessions.explore.scripted.strategy import scripted
from sessions.explore.strategies.simple import RandomStrategy, SequentialStrategy
from sessions.log.explore_events import ExplorationPlanned
from sessions.loop.stage import Stage


@contextmanager
def strategy_for(plan: ExplorationPlanned, stage: Stage) -> Iterator[Strategy]:
    random = Random(f"strategy {plan.seed}")
    match plan.strategy:
        case "script":
            with scripted(plan.script, stage, random) as script:
                yield script
        case "random":
            yield RandomStrategy(random)
        case "sequential":
            yield SequentialStrategy()
