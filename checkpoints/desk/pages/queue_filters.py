"""The queue's filters, which are kept in the query string as a reviewer goes from item to item."""

from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode
from uuid import UUID

from django.http import HttpRequest
from django.urls import reverse

from audit.refusals import Invalid
from checkpoints.desk.pages.queue_rows import item_url
from checkpoints.desk.queries import SHOW_ALL, Assignee, Item, Kind, Queue
from tenants import text
from tenants.access import Right, may
from tenants.models import Person, Tenant
from tenants.pages.current import own_tenants, signed_in
from tenants.pages.middleware import is_page

FILTERS = ("kind", "agent", "rule", "assignee", "team")
_KEPT = (*FILTERS, "show")
_CHOICES = {"kind": Kind.values, "assignee": Assignee.values, "show": [SHOW_ALL]}
_FARTHEST_PLACE = 1000


def chosen_queue(request: HttpRequest, tenant: Tenant) -> Queue:
    chosen = {name: text.storable(name, request.GET.get(name, "").strip()) for name in _KEPT}
    for name, choices in _CHOICES.items():
        chosen[name] = chosen[name].lower()
        if chosen[name] and chosen[name] not in choices:
            raise Invalid.field(name, f"Use one of {', '.join(choices)}.")
    return Queue(signed_in(request), tenant, **chosen)


def query_of(request: HttpRequest, queue: Queue, **changes: object) -> str:
    """The query string that keeps the filters, such as `?kind=actions`. It may be empty."""
    tenant = queue.tenant.slug if len(own_tenants(request)) > 1 else ""
    wanted = {"tenant": tenant} | {name: getattr(queue, name) for name in _KEPT} | changes
    query = urlencode({name: value for name, value in wanted.items() if value})
    return f"?{query}" if query else ""


@dataclass(frozen=True)
class QueuePosition:
    """An item's position in the queue. `number` is 0 for one that is not in it."""

    query: str
    number: int = 0
    total: int = 0
    previous: str = ""
    next: str = ""

    @property
    def queue_url(self) -> str:
        return reverse("queue") + self.query


def queue_position_of(request: HttpRequest, queue: Queue, item_id: UUID) -> QueuePosition:
    query = query_of(request, queue)
    before, found, after = _around(queue, item_id)
    if not found:
        return QueuePosition(query)
    neighbours = queue.subjects(before[-1:] + after[:1])

    def address(items: list[Item]) -> str:
        subject = neighbours.get(items[0].id) if items else None
        return item_url(subject, query) if subject else ""

    return QueuePosition(
        query, len(before) + 1, queue.count(), address(before[-1:]), address(after[:1])
    )


def items_after(queue: Queue, item_id: UUID) -> list[Item]:
    """The items after this one, then those that the reader passed over."""
    before, found, after = _around(queue, item_id)
    return after + before if found else before


def _around(queue: Queue, item_id: UUID) -> tuple[list[Item], bool, list[Item]]:
    items = queue.items(0, _FARTHEST_PLACE)
    at = next((at for at, item in enumerate(items) if item.id == item_id), len(items))
    return items[:at], at < len(items), items[at + 1 :]


def queue_count(request: HttpRequest) -> dict[str, Any]:
    """A context processor for the queue's size. The query runs only if a template shows it."""
    if not is_page(request) or not isinstance(person := request.user, Person):
        return {}
    tenant = person.acting_in
    if tenant is None or not may(person, Right.READ, tenant.id):
        return {}
    return {"queue_count": Queue(person, tenant).count}
