"""Explores the sample app with the command's defaults, and replays what it finds.

Run: python -m tests.benchmarks.unattended [--strategies NAME...] [--seeds N] [--no-replay]
"""

import argparse
import json
import subprocess
import tempfile
from itertools import product

from tests.support.home import MANAGE, Home

DEVICE = "sim:api=34"


def tapdeck(home, *words):
    command = [*MANAGE, *map(str, words), "--on", DEVICE, "--json"]
    return json.loads(subprocess.run(command, env=home.env, capture_output=True).stdout)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--strategies", nargs="+", default=["ape", "fastbot"])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--no-replay", action="store_true")
    options = parser.parse_args()
    for strategy, seed in product(options.strategies, range(1, options.seeds + 1)):
        with tempfile.TemporaryDirectory() as folder:
            found = tapdeck(home := Home(folder), "explore", "--strategy", strategy, "--seed", seed)
            crashes = {c["step"]: c["kind"] for c in found["explorations"][0]["findings"]}
            firsts = {kind: step for step, kind in reversed(crashes.items())}
            rate, reached = found["steps"] / found["seconds"], len(found["activities"])
            print(f"{strategy}, seed {seed}: {rate:.0f} a second, {reached} activities, {firsts}")
            if len(firsts) == 3 and not options.no_replay:
                options.no_replay = True  # once is enough, as it takes minutes
                [replay] = tapdeck(home, "replay", found["session"])["replays"]
                verdicts = {step["index"]: step["verdict"] for step in replay["steps"]}
                again = sum(verdicts[step] == "crashed" for step in crashes)
                others = {i: v for i, v in verdicts.items() if v not in ("passed", "crashed")}
                print(f"  replayed: {again} of {len(crashes)} crashes; other findings: {others}")


if __name__ == "__main__":
    main()
