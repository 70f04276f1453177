"""Lists are paged by a cursor, which stays right while rows are being added."""

from dataclasses import dataclass
from typing import Annotated, Any

from django.conf import settings
from django.core import signing
from django.db.models import QuerySet
from rest_framework.request import Request

from audit.refusals import Invalid
from checkpoints.web.api.parameters import Limits, Parameter
from checkpoints.web.keyset import rows_after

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
    salt = f"cursor {rows.model.__name__}"
    try:
        last = signing.loads(cursor, salt=salt) if cursor else None
    except signing.BadSignature:
        raise Invalid.field("cursor", "Use the address in `next` as it is.") from None
    found, has_more = rows_after(rows, order, last, limit)
    if not has_more:
        return Page(found, None)
    value, query = getattr(found[-1], order.removeprefix("-")), request.query_params.copy()
    query["cursor"] = signing.dumps([str(value), str(found[-1].pk)], salt=salt)
    return Page(found, f"{settings.WAYPOST_URL}{request.path}?{query.urlencode()}")
