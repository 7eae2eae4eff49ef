"""Runs each strategy at equal steps, on generated apps and on those in $TAPDECK_CORPUS.

Run: python -m tests.benchmarks.exploring [--apps NAME...] [--strategies NAME...] [--seeds N]
"""

import argparse
import os
from pathlib import Path
from random import Random
from statistics import median

from devices.simulator.apps.droidbot import read_run
from devices.simulator.apps.generated.design import LABELS
from sessions.explore.rules.model import Rules
from sessions.explore.strategies.simple import RandomStrategy, SequentialStrategy
from tests.support.in_process import explore

GENERATED_STEPS, CAPTURED_STEPS = 1000, 300
STRATEGIES = {
    "random": RandomStrategy,
    "sequential": lambda random: SequentialStrategy(),
}


def apps():
    """Each one's device, budget and rules. A generated app's labels stand in for an APK's."""
    for seed in (1, 2, 3):
        device = f"sim:size=412x892,dpi=160,generated={seed}"
        yield f"generated-{seed}", (device, GENERATED_STEPS, Rules(static_texts=LABELS))
    if corpus := os.environ.get("TAPDECK_CORPUS"):
        for folder in sorted(Path(corpus, "runs/droidbot").iterdir()):
            dpi = min(read_run(folder).size) * 160 // 400  # runs do not say: a phone's 400 dp
            yield folder.name, (f"sim:app={folder},dpi={dpi}", CAPTURED_STEPS, Rules())


def main():
    known = dict(apps())
    parser = argparse.ArgumentParser()
    parser.add_argument("--apps", nargs="+", choices=known, default=known)
    parser.add_argument("--strategies", nargs="+", choices=STRATEGIES, default=STRATEGIES)
    parser.add_argument("--seeds", type=int, default=10)
    options = parser.parse_args()
    for app in options.apps:
        device, steps, rules = known[app]
        for name in options.strategies:
            trips = [
                explore(device, STRATEGIES[name](Random(f"strategy {seed}")), seed, steps, rules)
                for seed in range(options.seeds)
            ]
            counts = [len(trip.activities) for trip in trips]
            screens = median(len(trip.screens) for trip in trips)
            spread = f"{min(counts)} to {max(counts)}"
            print(f"{app}, {name}: {median(counts):g} activities ({spread}), {screens:g} screens")


if __name__ == "__main__":
    main()
