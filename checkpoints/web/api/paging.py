"""Lists are paged by a cursor, which stays right while rows are being added."""

from dataclasses import dataclass
from typing import Annotated, Any

from django.conf import settings
from django.core import signing
from django.db.models import Q, QuerySet
from rest_framework.request import Request

from audit.refusals import Invalid
from checkpoints.web.api.parameters import Limits, Parameter

DEFAULT_LIMIT = 100
PAGING = (
    Parameter("limit", Annotated[int, Limits(1, 200)], required=False),
    Parameter("cursor", Annotated[str, "From `next`"], required=False),
)


@dataclass(frozen=True)
class Page:
    rows: list[Any]
    next: str | None


def paged(request: Request, rows: QuerySet[Any], order: str, limit: int, cursor: str) -> Page:
    """`order` is one field, with a minus for newest first. Ids break its ties."""
    field = order.removeprefix("-")
    beyond, tie = ("lt", "-pk") if order != field else ("gt", "pk")
    salt = f"cursor {rows.model.__name__}"
    if cursor:
        try:
            value, last_id = signing.loads(cursor, salt=salt)
        except signing.BadSignature:
            raise Invalid.field("cursor", "Use the address in `next` as it is.") from None
        tied = Q(**{field: value, f"pk__{beyond}": last_id})
        rows = rows.filter(Q(**{f"{field}__{beyond}": value}) | tied)
    found = list(rows.order_by(order, tie)[: limit + 1])
    if len(found) <= limit:
        return Page(found, None)
    last, query = found[limit - 1], request.query_params.copy()
    query["cursor"] = signing.dumps([str(getattr(last, field)), str(last.pk)], salt=salt)
    return Page(found[:limit], f"{settings.WAYPOST_URL}{request.path}?{query.urlencode()}")
