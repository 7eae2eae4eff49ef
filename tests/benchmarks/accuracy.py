"""Scores locating and comparing on the real pairs. Run: python -m tests.benchmarks.accuracy [-v]"""

import json
import os
import sys
from collections import Counter
from pathlib import Path

from devices.android.geometry import Point, Rect
from farmsite.commands.inputs import read_hierarchy, read_image
from farmsite.commands.locate import answer_for
from sessions.visual.comparison import compare
from sessions.visual.screen import Screen


def locating(corpus):
    """Yields each labelled tap's case, and how the answer came out."""
    for case in sorted(corpus.glob("screen-pairs/*/case.json")):
        source, target = (read_hierarchy(case.with_name(f"{n}.xml")) for n in ("source", "target"))
        for widget in json.loads(case.read_text())["widgets"]:
            point = answer_for(source, Point(*widget["tap"]), target)["point"]
            bounds = widget["target_bounds"] and Rect(*widget["target_bounds"])
            if point is None:
                outcome = "gave up" if bounds else "right"
            else:
                outcome = "right" if bounds and bounds.contains(point) else "wrong widget"
            yield f"{case.parent.name} {widget['tap']}", outcome


def comparing(corpus):
    for case in sorted(corpus.glob("visual-pairs/*/case.json")):
        screens = []
        for name in "ab":
            dump = case.with_name(f"{name}.xml")
            hierarchy = read_hierarchy(dump) if dump.exists() else None
            screens.append(Screen(read_image(case.with_name(f"{name}.png")), hierarchy))
        verdict, expected = compare(*screens).verdict, json.loads(case.read_text())["expect"]
        yield case.parent.name, "right" if verdict == expected else f"wrongly {verdict}"


if __name__ == "__main__":
    for benchmark in (locating, comparing):
        results = list(benchmark(Path(os.environ["TAPDECK_CORPUS"])))
        print(benchmark.__name__, len(results), dict(Counter(outcome for _, outcome in results)))
        for name, outcome in results if "-v" in sys.argv else ():
            if outcome != "right":
                print(" ", outcome, name)
