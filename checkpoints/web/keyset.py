"""Paging by the last row seen, which stays right while rows are being added."""

from collections.abc import Callable, Iterable
from itertools import accumulate, takewhile
from typing import Any, TypeAlias

from django.db.models import Q, QuerySet, Subquery, Value
from django.db.models.functions import Coalesce, Length

Confirm: TypeAlias = Callable[[list[Any]], list[Any]]
"""Of some rows that the database found, those that really belong in the list."""


PAGE_BYTES = 4 * 1024 * 1024


def weighed(rows: QuerySet[Any], *contents: str | Subquery) -> QuerySet[Any]:
    """A page of these rows ends early once it has `PAGE_BYTES`. Give columns, or their sizes."""
    sizes = (Coalesce(Length(each) if isinstance(each, str) else each, 0) for each in contents)
    weighed_rows: QuerySet[Any] = rows.annotate(content_bytes=sum(sizes, start=Value(0)))
    return weighed_rows


def rows_after(
    rows: QuerySet[Any],
    order: str,
    last: tuple[Any, Any] | None,
    size: int,
    confirm: Confirm = list,
) -> tuple[list[Any], bool]:
    """The next rows, and whether more follow.

    `order` is one field, with a minus for newest first, and ids break its ties. `last` is that
    field and the id of the last row seen.
    """
    found: list[Any] = []
    is_weighed = "content_bytes" in rows.query.annotations
    while True:
        ahead, wanted, kept = _after(rows, order, last), size, size
        if is_weighed:
            wanted = min(size, _fitting(ahead.values_list("content_bytes", flat=True)[:size]))
        batch = list(ahead[: wanted + 1])
        found += confirm(batch)
        if is_weighed:
            kept = min(size, _fitting(row.content_bytes for row in found))
        if len(batch) <= wanted or len(found) > kept:
            return found[:kept], len(found) > kept
        last = getattr(batch[-1], order.removeprefix("-")), batch[-1].pk


def _fitting(sizes: Iterable[int]) -> int:
    """How many rows a page takes: up to the one that fills it."""
    return 1 + sum(1 for _ in takewhile(PAGE_BYTES.__gt__, accumulate(sizes)))


def _after(rows: QuerySet[Any], order: str, last: tuple[Any, Any] | None) -> QuerySet[Any]:
    field = order.removeprefix("-")
    beyond, tie = ("lt", "-pk") if order != field else ("gt", "pk")
    if last:
        value, last_id = last
        strictly = Q(**{f"{field}__{beyond}": value}) | Q(**{f"pk__{beyond}": last_id})
        # The bound stands outside the "or", so that the database can use the field's index.
        rows = rows.filter(strictly, **{f"{field}__{beyond}e": value})
    return rows.order_by(order, tie)
