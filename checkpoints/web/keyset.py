"""Paging by the last row seen, which stays right while rows are being added."""

from typing import Any

from django.db.models import Q, QuerySet


def rows_after(
    rows: QuerySet[Any], order: str, last: tuple[Any, Any] | None, size: int
) -> tuple[list[Any], bool]:
    """The next rows, and whether more follow.

    `order` is one field, with a minus for newest first, and ids break its ties. `last` is that
    field and the id of the last row seen.
    """
    field = order.removeprefix("-")
    beyond, tie = ("lt", "-pk") if order != field else ("gt", "pk")
    if last:
        value, last_id = last
        strictly = Q(**{f"{field}__{beyond}": value}) | Q(**{f"pk__{beyond}": last_id})
        # The bound stands outside the "or", so that the database can use the field's index.
        rows = rows.filter(strictly, **{f"{field}__{beyond}e": value})
    found = list(rows.order_by(order, tie)[: size + 1])
    return found[:size], len(found) > size
