import argparse
from pathlib import Path

import cv2
import msgspec
import numpy as np

from devices.errors import BadInputError
from farmsite.commands.inputs import read_hierarchy, read_image
from farmsite.commands.output import Exit, add_json_option, print_json, printable
from sessions.visual.comparison import compare
from sessions.visual.results import Comparison
from sessions.visual.screen import Screen

OUTLINE = (60, 40, 230)
GUTTER = 24


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("expected", type=Path, metavar="A.png", help="the expected screen")
    parser.add_argument("actual", type=Path, metavar="B.png", help="the actual screen")
    parser.add_argument(
        "--hierarchies", nargs=2, type=Path, metavar=("A.xml", "B.xml"), help="their UI dumps"
    )
    parser.add_argument(
        "-o", "--output", type=Path, metavar="PICTURE", help="draw both, with differences outlined"
    )
    add_json_option(parser)


def run(options: argparse.Namespace) -> Exit:
    hierarchies = [path and read_hierarchy(path) for path in options.hierarchies or (None, None)]
    expected = Screen(read_image(options.expected), hierarchies[0])
    actual = Screen(read_image(options.actual), hierarchies[1])
    comparison = compare(expected, actual)
    if options.output:
        _draw(expected, actual, comparison, options.output)
    if options.json:
        print_json(msgspec.to_builtins(comparison))
    else:
        print(
            f"{comparison.verdict}: colours {comparison.histogram}% alike, "
            f"features {comparison.features}%"
        )
        for line in [region.description for region in comparison.regions] or [comparison.reason]:
            print(" ", printable(line))
    return Exit.FINE if comparison.verdict == "same" else Exit.FINDING


def _draw(expected: Screen, actual: Screen, comparison: Comparison, path: Path) -> None:
    height = max(expected.bounds.height, actual.bounds.height)
    sides = []
    for screen, boxes in (
        (expected, [region.expected_bounds for region in comparison.regions]),
        (actual, [region.bounds for region in comparison.regions]),
    ):
        padding = (0, height - screen.bounds.height), (0, GUTTER), (0, 0)
        sides.append(side := np.pad(screen.image, padding, constant_values=255))
        for box in (box.grown(4) for box in boxes if box):
            cv2.rectangle(side, box[:2], box[2:], OUTLINE, max(2, round(screen.scale * 1.5)))
    picture = np.hstack(sides)[:, :-GUTTER]
    suffix = path.suffix if cv2.haveImageWriter(path.name) else ".png"
    try:
        path.write_bytes(cv2.imencode(suffix, picture)[1].tobytes())
    except OSError as error:
        raise BadInputError(f"Cannot write {path}: {error.strerror}.") from error
