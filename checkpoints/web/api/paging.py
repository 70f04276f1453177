"""Lists are paged by a cursor, which stays right while rows are being added."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

from django.conf import settings
from django.core import signing
from django.db.models import QuerySet
from rest_framework.request import Request

from audit.refusals import Invalid
from checkpoints.web.api.parameters import Limits, Parameter
from checkpoints.web.keyset import Confirm, rows_after

DEFAULT_LIMIT = 100
PAGING = (
    Parameter("limit", Annotated[int, Limits(1, 200)], required=False),
    Parameter("cursor", Annotated[str, "From `next`"], required=False),
)


@dataclass(frozen=True)
class Page:
    rows: list[Any]
    next: str | None


def paged(
    request: Request,
    rows: QuerySet[Any],
    order: str,
    limit: int,
    cursor: str,
    confirm: Confirm = list,
) -> Page:
    found, has_more = rows_after(rows, order, _last_seen(cursor, _salt(rows.model)), limit, confirm)
    return page_of(request, found, order, has_more=has_more)


def page_of(request: Request, found: list[Any], order: str, *, has_more: bool) -> Page:
    if not has_more:
        return Page(found, None)
    value = getattr(found[-1], order.removeprefix("-"))
    return Page(found, _next_url(request, [str(value), str(found[-1].pk)], _salt(type(found[-1]))))


def _salt(model: type) -> str:
    return f"cursor {model.__name__}"


def numbered_page(
    request: Request, count: int, between: Callable[[int, int], list[Any]], limit: int, cursor: str
) -> Page:
    """For things that are numbered from 1 to `count`. `between` takes the first and the last."""
    salt = "cursor by number"
    seen = _last_seen(cursor, salt) or 0
    last = min(seen + limit, count)
    return Page(between(seen + 1, last), _next_url(request, last, salt) if last < count else None)


def _last_seen(cursor: str, salt: str) -> Any:
    try:
        return signing.loads(cursor, salt=salt) if cursor else None
    except signing.BadSignature:
        raise Invalid.field("cursor", "Use the address in `next` as it is.") from None


def _next_url(request: Request, last_seen: object, salt: str) -> str:
    query = request.query_params.copy()
    query["cursor"] = signing.dumps(last_seen, salt=salt)
    return f"{settings.WAYPOST_URL}{request.path}?{query.urlencode()}"
