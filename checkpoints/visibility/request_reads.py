"""The reads that a person's current request has logged."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from audit.models import Entry
from tenants.models import Person

_request: ContextVar[tuple[Person, list[Entry]] | None] = ContextVar("reads", default=None)


@contextmanager
def noting_reads(person: Person) -> Iterator[None]:
    token = _request.set((person, []))
    try:
        yield
    finally:
        _request.reset(token)


def note_read(entry: Entry) -> None:
    """Follows each entry of a read."""
    if request := _request.get():
        request[1].append(entry)


def reads_so_far() -> tuple[Person | None, list[Entry]]:
    """There are none outside `noting_reads`, such as in an agent's call or a job."""
    return _request.get() or (None, [])
