"""One page of a list, with what `components/pager.html` needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest

from checkpoints.web.pages.parts import whole_number


@dataclass(frozen=True)
class Slice:
    rows: list[Any]
    position: str
    previous: str
    next: str


def slice_of(request: HttpRequest, rows: Sequence[Any] | QuerySet[Any], size: int = 50) -> Slice:
    start = whole_number(request, "from") or 0
    found = list(rows[start : start + size + 1])

    def address(offset: int) -> str:
        query = request.GET.copy()
        query["from"] = str(offset)
        return f"?{query.urlencode()}"

    return Slice(
        rows=found[:size],
        position=f"{start + 1:,} to {start + len(found[:size]):,}" if found else "",
        previous=address(max(start - size, 0)) if start else "",
        next=address(start + size) if len(found) > size else "",
    )


def wants_csv(request: HttpRequest) -> bool:
    return request.GET.get("format") == "csv"
