"""Serve long content in parts, each with a URL that htmx swaps in or a browser opens."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple
from urllib.parse import urlencode

from django.http import HttpRequest

from audit.refusals import Invalid, NotFound
from checkpoints.content.display.page_pointers import find
from checkpoints.content.display.phrases import humanise
from checkpoints.content.parsing.embedded_json import unfold
from checkpoints.content.parsing.pointers import split
from checkpoints.content.parsing.values import Value

_LONGEST_TRAIL = 8


class Part(NamedTuple):
    pointer: str
    offset: int


def part_url(address: str, pointer: str, offset: int = 0) -> str:
    """The URL of a part that was left out of a page. `requested_part` parses it."""
    query = urlencode({"at": pointer} | ({"from": offset} if offset else {}))
    return f"{address}{'&' if '?' in address else '?'}{query}"


def requested_part(request: HttpRequest) -> Part:
    return Part(request.GET.get("at", ""), whole_number(request, "from") or 0)


def whole_number(request: HttpRequest, name: str) -> int | None:
    typed = request.GET.get(name, "").strip()
    if typed and not (typed.isdecimal() and len(typed) <= 9):
        raise Invalid.field(name, "Use a whole number, such as 12.")
    return int(typed) if typed else None


def is_htmx(request: HttpRequest) -> bool:
    return "HX-Request" in request.headers


@contextmanager
def part_or_404() -> Iterator[None]:
    try:
        yield
    except LookupError:
        raise NotFound("part") from None


def trail(shown: Value, pointer: str) -> list[tuple[str, str]]:
    """The breadcrumbs to `pointer`, as names and pointers. The pointer must be valid."""
    places, reached = [], ""
    for part in pointer.split("/")[1:]:
        parent = unfold(shown)
        shown, reached = find(parent, f"/{part}"), f"{reached}/{part}"
        if isinstance(parent, list):
            name = humanise(int(part))
        elif isinstance(parent, dict) and part.startswith("~n"):
            name = humanise(list(parent)[int(part[2:])])
        else:
            name = humanise(split(f"/{part}")[0])
        places.append((name, reached))
    return places[-_LONGEST_TRAIL:]
