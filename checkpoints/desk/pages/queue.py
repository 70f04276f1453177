"""The Queue page: everything that needs a person, most urgent first."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.views.decorators.http import require_safe

from audit.refusals import Invalid
from checkpoints.desk.pages.queue_filters import FILTERS, chosen_queue, query_of
from checkpoints.desk.pages.queue_rows import Row, describe, item_url
from checkpoints.desk.queries import SHOW_ALL, SOON, Assignee, Item, Kind, Queue, Subject, Tally
from checkpoints.visibility.read_log import log_listing
from checkpoints.web.pages.csv_files import MOST_ROWS, csv_response
from checkpoints.web.pages.parts import is_htmx, whole_number
from tenants.access import Right, may
from tenants.pages.current import current_tenant, signed_in

PAGE_SIZE = 50
_BATCH = 100
_COLUMNS = (
    *("What needs a person", "Action", "Status", "Customer", "Case", "User", "Run", "Agent"),
    *("Rule", "Needs", "Assignee", "Due", "Page", "Warnings", "Waits for"),
)


class Line(NamedTuple):
    item: Item
    row: Row | None
    address: str
    group: tuple[str, int]


class Option(NamedTuple):
    words: str
    address: str
    is_chosen: bool
    total: int = 0


@require_safe
def queue_page(request: HttpRequest) -> HttpResponse:
    person = signed_in(request)
    tenant = person.acting_in
    if tenant is None or not may(person, Right.READ, tenant.id):
        if tenant and may(person, Right.ADMINISTER, tenant.id):
            return redirect(reverse("admin_people") + query_of(request, Queue(person, tenant)))
        if person.is_operator:
            return redirect("operator")
        return render(request, "desk/no_role.html")

    queue = chosen_queue(request, tenant)
    tallies = queue.tallies()
    tally = tallies[queue.kind] if queue.kind else _sum(tallies.values())
    # The queue shrinks while people work, so a page past its end is its last page.
    page = Paginator(range(tally.total), PAGE_SIZE).get_page(whole_number(request, "page") or 1)
    start = (page.number - 1) * PAGE_SIZE
    items, query, now = (
        queue.items(start, start + PAGE_SIZE),
        query_of(request, queue),
        timezone.now(),
    )
    listed, details = map(_fingerprint, queue.versions(items))
    seen, polled = listed + details, request.GET.get("seen", "") if is_htmx(request) else ""
    if polled == seen:
        # The page keeps the cells that an answer lacks, so only the times are sent.
        lines = [Line(item, None, "", _group(item, tally, now)) for item in items]
    else:
        shown = list(_with_subjects(queue, items))
        subjects = [subject for _, subject in shown]
        if not polled.startswith(listed):
            log_listing(subjects, "the queue", actor=person)
        lines = [
            Line(item, row, item_url(subject, query), _group(item, tally, now))
            for (item, subject), row in zip(shown, describe(subjects, person), strict=True)
        ]

    def address(**changes: object) -> str:
        return reverse("queue") + query_of(request, queue, **changes)

    context = {
        "lines": lines,
        "is_unchanged": polled == seen,
        "tally": tally,
        "now": now,
        "seen": seen,
        "query": query,
        "here": address(page=page.number if page.has_previous() else ""),
        "is_filtered": any(getattr(queue, name) for name in FILTERS),
        "unfiltered": address(**dict.fromkeys(FILTERS, "")),
        "previous": address(page=page.number - 1) if page.has_previous() else "",
        "next": address(page=page.number + 1) if page.has_next() else "",
        "position": f"{start + 1:,} to {start + len(lines):,} of {tally.total:,}",
        **_filters(request, queue, tallies),
    }
    if queue.is_own:
        context["others"] = replace(queue, show=SHOW_ALL).count() - tally.total
    context["is_own"], context["other_view"] = queue.is_own, address(show=SHOW_ALL * queue.is_own)
    if not context["is_filtered"] and not queue.show:
        # The navigation need not count again.
        context["queue_count"] = tally.total
    return render(request, "desk/queue.html", context)


@require_safe
def queue_csv(request: HttpRequest) -> HttpResponse:
    queue = chosen_queue(request, current_tenant(request, Right.READ))
    items = queue.items(0, MOST_ROWS + 1)
    if len(items) > MOST_ROWS:
        raise Invalid.field("filters", f"A CSV holds {MOST_ROWS:,} items. Choose one kind.")

    def rows() -> Iterator[list[object]]:
        for start in range(0, len(items) or 1, _BATCH):
            batch = list(_with_subjects(queue, items[start : start + _BATCH]))
            subjects = [subject for _, subject in batch]
            log_listing(subjects, "the queue as CSV", actor=queue.person)
            described = describe(subjects, queue.person, warnings_in_words=True)
            for (item, subject), row in zip(batch, described, strict=True):
                run = row.run
                about = (
                    [run.customer, run.case, run.user_id, run.name, run.agent.name] if run else []
                )
                yield [
                    *(row.title, row.name, row.status.words, *(about or [""] * 5)),
                    *(row.rule, row.rule_note, row.assignee, item.due),
                    request.build_absolute_uri(item_url(subject, "")),
                    " ".join(each.detail for each in row.warnings),
                    row.waits_for,
                ]

    return csv_response("queue", _COLUMNS, rows())


def _with_subjects(queue: Queue, items: list[Item]) -> Iterator[tuple[Item, Subject]]:
    subjects = queue.subjects(items)
    return ((item, subjects[item.id]) for item in items if item.id in subjects)


def _fingerprint(versions: object) -> str:
    """It is keyed, since it would otherwise tell how long the streams are."""
    return salted_hmac("queue", repr(versions), algorithm="sha256").hexdigest()[:16]


def _sum(tallies: Iterable[Tally]) -> Tally:
    return Tally(*map(sum, zip(*tallies, strict=True)))


def _group(item: Item, tally: Tally, now: datetime) -> tuple[str, int]:
    if item.due <= now:
        return "Overdue", tally.overdue
    return ("Due within the hour", tally.soon) if item.due <= now + SOON else ("Later", tally.later)


def _filters(request: HttpRequest, queue: Queue, tallies: dict[str, Tally]) -> dict[str, Any]:
    def option(name: str, value: str, words: str, total: int = 0) -> Option:
        address = reverse("queue") + query_of(request, queue, **{name: value})
        return Option(words, address, getattr(queue, name) == value, total)

    def menu(name: str, choices: dict[str, str]) -> tuple[str, str, list[Option]]:
        chosen, choices = getattr(queue, name), {"": "All"} | choices
        options = [option(name, value, words) for value, words in choices.items()]
        return name.capitalize(), choices.get(chosen, chosen), options

    agents = queue.tenant.agents.order_by("name").values_list("name", flat=True)
    teams = queue.teams()
    return {
        "tabs": [option("kind", "", "All", _sum(tallies.values()).total)]
        + [
            option("kind", kind, Kind(kind).label, tally.total)
            for kind, tally in tallies.items()
            if tally.total or kind == queue.kind
        ],
        "menus": [
            menu("agent", {name: name for name in agents}),
            menu("rule", {name: name for name in queue.rules()}),
            *([menu("team", {name: name for name in teams})] if teams or queue.team else []),
            menu("assignee", dict(Assignee.choices)),
        ],
    }
