from collections.abc import Iterator
from typing import Any
from uuid import UUID

from django import forms
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from audit.models import Entry
from audit.refusals import Invalid
from checkpoints.models import Run
from checkpoints.runs.services.viewing import view_log
from checkpoints.visibility.lookups import find_run_for_its_log
from checkpoints.visibility.read_log import log_listing
from checkpoints.web.keyset import rows_after
from checkpoints.web.pages.csv_files import MOST_ROWS, csv_response
from checkpoints.web.pages.date_range import DaysForm
from checkpoints.web.pages.paging import wants_csv
from records.queries.integrity import integrity_status
from records.queries.log import filter_entries, visible_entries
from records.reading.sentences import remark, sentence
from tenants.access import Right
from tenants.models import Person, Tenant
from tenants.pages.current import current_tenant, signed_in, switch_to

PAGE_SIZE = 100
KINDS = {
    "": "All",
    "changes": "Changes",
    "reviews": "Reviews",
    "reads": "Reads",
    "refusals": "Refusals",
    "access": "Sign-in and access",
}
_COLUMNS = ("Time (UTC)", "Who", "Kind of actor", "What", "Remark", "Event", "Run", "Run id")


class LogFilters(DaysForm):
    kind = forms.ChoiceField(choices=KINDS.items(), required=False, widget=forms.HiddenInput)
    who = forms.TypedChoiceField(coerce=UUID, empty_value=None, required=False)
    before = forms.IntegerField(required=False, min_value=1, widget=forms.HiddenInput)

    def __init__(self, request: HttpRequest, tenant: Tenant) -> None:
        super().__init__(request.GET)
        self.order_fields(["who"])
        people = Person.objects.filter(memberships__tenant=tenant).order_by("username")
        self.fields["who"].choices = [  # type: ignore[attr-defined]
            ("", "Anyone"),
            ("People", list(people.values_list("id", "username"))),
            ("Agents", list(tenant.agents.order_by("name").values_list("id", "name"))),
        ]

    @property
    def reading(self) -> str:
        """What the reader does with the log, for the entry of this read."""
        if self.cleaned_data["before"]:
            return "read more of"
        return "filtered" if any(self.cleaned_data.values()) else "read"


@require_safe
def log_page(request: HttpRequest) -> HttpResponse:
    person, run = signed_in(request), _named_run(request)
    tenant = current_tenant(request, Right.READ_LOG)
    form = LogFilters(request, tenant)
    context: dict[str, Any] = {"form": form, "kinds": KINDS, "run": run}
    context["integrity"] = None if run else integrity_status(person, tenant)
    if not form.is_valid():
        return render(request, "log/log.html", context, status=400)

    before, kind, who = (form.cleaned_data[name] for name in ("before", "kind", "who"))
    entries = filter_entries(
        visible_entries(person, tenant), run=run, kind=kind, who=who, **form.span()
    )
    entries = entries.select_related("stream__run__origin__stream").order_by("-id")
    if wants_csv(request):
        if entries[MOST_ROWS:].exists():
            raise Invalid.field("filters", f"A CSV holds {MOST_ROWS:,} entries. Choose fewer days.")
        # The file holds the log as it stood before this download was logged.
        entries = entries.filter(id__lte=entries.values_list("id", flat=True).first() or 0)
        if run:
            view_log(run, actor=person, did="downloaded the run’s log as CSV")
        else:
            named = Run.objects.filter(stream__in=entries.values("stream")).only("tenant")
            log_listing(named, "the log, as CSV", actor=person)
        return csv_response("log", _COLUMNS, _rows(entries))
    found, has_older = rows_after(entries, "-pk", (before, before) if before else None, PAGE_SIZE)
    context["lines"] = [(each, sentence(each), remark(each)) for each in found]
    context["older_than"] = found[-1].id if has_older else None
    if run:
        view_log(run, actor=person, did=f"{form.reading} the run’s log")
    else:
        shown = {each.stream.run for each in found if hasattr(each.stream, "run")}
        log_listing(shown, "the log", actor=person)
    return render(request, "log/log.html", context)


def _named_run(request: HttpRequest) -> Run | None:
    if not (typed := request.GET.get("run", "").strip()):
        return None
    try:
        run = find_run_for_its_log(signed_in(request), UUID(typed))
    except ValueError:
        raise Invalid.field("run", "Give a run's id, or open the log from the run.") from None
    switch_to(request, run.tenant_id)
    return run


def _rows(entries: QuerySet[Entry]) -> Iterator[tuple[object, ...]]:
    for entry in entries.iterator():
        run = getattr(entry.stream, "run", None)
        yield (
            f"{entry.at:%Y-%m-%d %H:%M:%S.%f}",
            entry.actor_name,
            entry.actor_kind,
            sentence(entry),
            remark(entry),
            entry.event,
            run and run.name,
            run and run.id,
        )
