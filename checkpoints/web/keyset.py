"""Paging by the last row seen, which stays right while rows are being added."""

from collections.abc import Callable
from typing import Any, TypeAlias

from django.db.models import Q, QuerySet

Confirm: TypeAlias = Callable[[list[Any]], list[Any]]
"""Of some rows that the database found, those that really belong in the list."""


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
    while True:
        batch = list(_after(rows, order, last)[: size + 1])
        found += confirm(batch)
        if len(batch) <= size or len(found) > size:
            return found[:size], len(found) > size
        last = getattr(batch[-1], order.removeprefix("-")), batch[-1].pk


def _after(rows: QuerySet[Any], order: str, last: tuple[Any, Any] | None) -> QuerySet[Any]:
    field = order.removeprefix("-")
    beyond, tie = ("lt", "-pk") if order != field else ("gt", "pk")
    if last:
        value, last_id = last
        strictly = Q(**{f"{field}__{beyond}": value}) | Q(**{f"pk__{beyond}": last_id})
        # The bound stands outside the "or", so that the database can use the field's index.
        rows = rows.filter(strictly, **{f"{field}__{beyond}e": value})
    return rows.order_by(order, tie)
