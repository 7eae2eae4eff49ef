"""The shapes of a chart of coverage by step. Their number does not grow with the steps."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sessions.explore.coverage import Coverage

WIDTH, HEIGHT = 720, 220
TICKS = 5
CRASH_GAP = 8  # marks that would be closer share one


@dataclass(frozen=True)
class Curve:
    activities: str  # SVG paths
    screens: str
    declared_y: int | None
    crashes: list[tuple[int, int]]  # each an x and a step
    step_ticks: list[tuple[int, int]]  # each a place and its value
    count_ticks: list[tuple[int, int]]
    width: int = WIDTH
    height: int = HEIGHT


def curve_of(coverage: Coverage, steps: int, crash_steps: Iterable[int]) -> Curve:
    declared = len(coverage.declared or ())
    across, up = _ticks(steps), _ticks(max(coverage.screens, len(coverage.reached), declared))

    def x(step: int) -> int:
        return round(WIDTH * step / across[-1])

    def y(count: int) -> int:
        return HEIGHT - round(HEIGHT * count / up[-1])

    def stairs(arrivals: Sequence[int]) -> str:
        heights = {x(step): y(count) for count, step in enumerate(arrivals, 1)}
        return f"M0 {HEIGHT}{''.join(f'H{a}V{b}' for a, b in heights.items())}H{x(steps)}"

    marks = {x(step) // CRASH_GAP: (x(step), step) for step in sorted(crash_steps, reverse=True)}
    return Curve(
        stairs(list(coverage.first_steps.values())),
        stairs(coverage.screen_steps),
        y(declared) if declared else None,
        sorted(marks.values()),
        [(x(step), step) for step in across],
        [(y(count), count) for count in up],
    )


def _ticks(highest: int) -> range:
    """Round numbers from 0, the last of which is at least the highest."""
    gaps = (digit * 10**power for power in range(12) for digit in (1, 2, 5))
    gap = next(gap for gap in gaps if gap * TICKS >= highest)
    return range(0, max(highest, 1) + gap, gap)
