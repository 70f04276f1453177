"""What was measured, beside what a peer took in the same run."""

import random
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

HEADING = (
    "| Work | Waypost | Beside | Ratio | Target |\n"  #
    "| --- | --- | --- | --- | --- |"
)


@dataclass(frozen=True)
class Figure:
    """Its ratio is `ours` over `theirs`, by their medians. Without a bound it has no target."""

    work: str
    ours: Sequence[float]
    peer: str
    theirs: Sequence[float]
    unit: str = "ms"
    at_most: float | None = None
    at_least: float | None = None
    # `ours` counts a part of `theirs`, so the ratio reads best as a percentage.
    is_share: bool = False

    @property
    def ratio(self) -> float:
        return statistics.median(self.ours) / statistics.median(self.theirs)

    @property
    def missed(self) -> bool:
        too_high = self.at_most is not None and self.ratio > self.at_most
        return too_high or (self.at_least is not None and self.ratio < self.at_least)

    @property
    def row(self) -> str:
        written = "{:.0%}".format if self.is_share else _ratio
        bounds = (("≤", self.at_most), ("≥", self.at_least))
        target = " ".join(f"{sign} {written(bound)}" for sign, bound in bounds if bound)
        cells = (
            self.work,
            self._summary(self.ours),
            f"{self.peer}: {self._summary(self.theirs)}",
            written(self.ratio),
            f"{target}, **missed**" if self.missed else target,
        )
        return f"| {' | '.join(cells)} |"

    def _summary(self, samples: Sequence[float]) -> str:
        """The median, and the 99th percentile where there are samples enough for one."""
        text = f"{_number(statistics.median(samples))} {self.unit}"
        if len(samples) < 100:
            return text
        return f"{text} ({_number(statistics.quantiles(samples, n=100, method='inclusive')[-1])})"


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _ratio(value: float) -> str:
    return f"1/{_number(1 / value)}" if value < 0.2 else f"{value:.2f} ×"


def milliseconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return (time.perf_counter() - started) * 1000


def interleaved(
    contenders: Mapping[str, Callable[[int], object]],
    rounds: int,
) -> dict[str, list[float]]:
    """Milliseconds for each call. Every round runs each contender once, in a new order."""
    chance = random.Random(1)
    taken: dict[str, list[float]] = {name: [] for name in contenders}
    for number in range(rounds):
        for name in chance.sample(list(contenders), len(contenders)):
            taken[name].append(milliseconds(lambda: contenders[name](number)))  # noqa: B023
    return taken
