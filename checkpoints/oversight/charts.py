"""The geometry of the charts. x is in percent and y in pixels, so that text never scales."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

_TOP, _BASELINE = 16, 166
_MOST_LABELS = 6


@dataclass(frozen=True)
class Column:
    label: str
    value: int
    x: float
    middle: float
    width: float
    y: int
    height: int
    labelled: bool


@dataclass(frozen=True)
class ColumnChart:
    columns: list[Column]
    # Each value on the axis, with its height.
    ticks: list[tuple[int, int]]


def column_chart(values: Sequence[tuple[str, int]]) -> ColumnChart:
    highest = max(value for _, value in values)
    step = _round_step(highest)
    top = max(math.ceil(highest / step), 1) * step

    def y_of(value: int) -> int:
        return _BASELINE - math.ceil((_BASELINE - _TOP) * value / top)

    slot, every = 100 / len(values), math.ceil(len(values) / _MOST_LABELS)
    columns = [
        Column(
            label=label,
            value=value,
            x=round(slot * (place + 0.15), 2),
            middle=round(slot * (place + 0.5), 2),
            width=round(slot * 0.7, 2),
            y=y_of(value),
            height=_BASELINE - y_of(value),
            labelled=place % every == every // 2,
        )
        for place, (label, value) in enumerate(values)
    ]
    return ColumnChart(columns, [(value, y_of(value)) for value in range(0, top + 1, step)])


def _round_step(highest: int) -> int:
    """The smallest axis step of 1, 2, 5, 10, 20 and so on that reaches `highest` in four steps."""
    steps = (digit * 10**power for power in range(20) for digit in (1, 2, 5))
    return int(next(step for step in steps if step * 4 >= highest))
