"""An erasure among a million checkpoints, and one in a SQLite file that four agents save to."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from benchmarks.speed.bench import Bench
from benchmarks.speed.databases import Database, new_database
from benchmarks.speed.figures import Figure

_INSIDE = "benchmarks.speed.erasing"

Rounds = list[dict[str, float]]


@dataclass(frozen=True)
class _File(Database):
    """An installation on SQLite."""

    @property
    def variables(self) -> dict[str, str]:
        return super().variables | {"DATABASE_URL": "", "CELERY_BROKER_URL": ""}

    def settle(self) -> None:
        """SQLite has nothing to do in the background."""


@contextmanager
def _new_file(bench: Bench, name: str) -> Iterator[Database]:
    yield _File(bench.cluster, name)
    shutil.rmtree(bench.cluster.folder / name)


def measure_on_postgres(bench: Bench) -> Iterator[Figure]:
    with new_database(bench.cluster, "few") as few, new_database(bench.cluster, "many") as many:
        yield from _compare(bench, "PostgreSQL", few, many)


def measure_on_sqlite(bench: Bench) -> Iterator[Figure]:
    with _new_file(bench, "few_in_a_file") as few, _new_file(bench, "many_in_a_file") as many:
        yield from _compare(bench, "SQLite", few, many)


def _compare(bench: Bench, kind: str, few: Database, many: Database) -> Iterator[Figure]:
    sizes = {few: bench.sized(5000, 100), many: bench.sized(1_000_000, 200)}
    steps, taken = bench.sized(200, 2), {few: Rounds(), many: Rounds()}
    for database, size in sizes.items():
        database.inside(_INSIDE, f"fill({size})")
        database.settle()
    for database in [few, many, many, few][: bench.sized(4, 2)]:
        taken[database] += database.inside(_INSIDE, f"erase(1, {steps}, 1, 2000, rounds=2)")

    def figure(work: str, name: str) -> Figure:
        ours, theirs = _column(taken[many], name), _column(taken[few], name)
        return Figure(work, ours, f"among {sizes[few]:,}", theirs, at_most=2)

    yield figure(f"Erase a run of {steps} checkpoints among {sizes[many]:,}, on {kind}", "whole")
    if kind == "SQLite":
        yield figure("The same without the pass over the file", "without_scrub")
    yield figure("Another tenant's longest save meanwhile", "longest_save")


def measure_busy_file(bench: Bench) -> Iterator[Figure]:
    mebibytes, runs = bench.sized(245, 1), bench.sized(60, 2)
    with _new_file(bench, "busy_file") as file:
        file.inside(_INSIDE, f"fill(100, {mebibytes})")
        idle = file.inside(_INSIDE, f"erase({runs}, 3, 0, 0, rounds=1)")
        busy = file.inside(_INSIDE, f"erase({runs}, 3, 4, 100_000, rounds=1)")
    work = f"Erase {runs} runs in a SQLite file of {mebibytes} MiB, while four agents save"
    yield Figure(work, _column(busy, "whole"), "with none", _column(idle, "whole"))
    waits = _column(busy, "longest_save")
    yield Figure("Their longest save meanwhile", waits, "the erasure", _column(busy, "whole"))
    written, size = _column(busy, "written"), _column(busy, "file")
    yield Figure("What that erasure writes", written, "the file", size, "MB", at_most=1)


def _column(rounds: Rounds, name: str) -> list[float]:
    return [each[name] for each in rounds]
