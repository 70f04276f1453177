"""Fold events that follow each other and say the same into one row."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby

from checkpoints.timeline.queries.rows import Badge, Fold, Row


def without_repeats(rows: Iterable[Row | Fold]) -> Iterator[Row | Fold]:
    for _, same in groupby(rows, _what_it_says):
        first, *others = same
        if others and isinstance(first, Row):
            first.badges.append(Badge(f"{len(others) + 1:,} times"))
        yield first


def _what_it_says(row: Row | Fold) -> object:
    """Steps, messages and actions have their own pages, so each equals nothing else."""
    if isinstance(row, Fold) or row.seq or row.kind or row.action:
        return object()
    return replace(row, at=None, position=0, badges=list(row.badges))
