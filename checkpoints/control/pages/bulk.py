"""The bulk page: suspend an agent at once, or select runs to stop or roll back."""

from functools import partial
from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_POST

from audit.refusals import NotFound
from checkpoints.control.pages.bulk_previews import preview_or_ask
from checkpoints.control.queries.bulk import Filters
from checkpoints.control.queries.bulk_choices import TAGS, recent_tag_values, spellings, suspensions
from checkpoints.control.services.bulk import BulkChange, preview_bulk
from checkpoints.visibility.masking import shown
from checkpoints.visibility.read_log import log_listing
from checkpoints.web.pages.date_range import DaysForm
from tenants.access import Right, may, require
from tenants.models import Tenant
from tenants.pages.current import current_tenant, signed_in
from tenants.pages.forms import PageForm, form_page, prose_field, redirect_saying
from tenants.services.agents import set_suspended


def _tag(name: str) -> forms.CharField:
    widget = forms.TextInput({"list": f"known-{name}", "autocomplete": "off"})
    return forms.CharField(required=False, max_length=255, widget=widget)


def agent_choices(tenant: Tenant, **which: object) -> list[tuple[str, str]]:
    agents = tenant.agents.filter(**which).order_by("name").values_list("id", "name")
    return [(str(agent_id), shown(name)) for agent_id, name in agents]


class FiltersForm(DaysForm):
    operation = forms.ChoiceField(choices=[("stop", "Stop"), ("rollback", "Roll back")])
    agent = forms.ChoiceField(required=False)
    model, version, rule = map(_tag, TAGS)

    def __init__(self, request: HttpRequest, tenant: Tenant) -> None:
        is_sent = "operation" in request.GET
        super().__init__(request.GET if is_sent else None, initial=request.GET.dict())
        self.person, self.tenant = signed_in(request), tenant
        self.set_choices("agent", [("", "Any agent"), *agent_choices(tenant)])

    def clean(self) -> dict[str, Any]:
        cleaned = super().clean()
        for tag in TAGS:
            if typed := cleaned.get(tag):
                known = spellings(self.person, self.tenant, tag, typed)
                if len(known) == 1:
                    cleaned[tag] = known.pop()
                elif typed not in known:
                    similar = " or ".join(f"“{shown(value)}”" for value in sorted(known))
                    unknown = f"No run carries this {tag}."
                    self.add_error(tag, f"Do you mean {similar}?" if known else unknown)
        return cleaned

    @property
    def roll_back(self) -> bool:
        return bool(self["operation"].value() == "rollback")

    def filters(self) -> Filters:
        typed = self.cleaned_data
        return Filters(
            agent=self.tenant.agents.get(id=typed["agent"]).name if typed["agent"] else None,
            **self.span(),
            **{tag: typed[tag] or None for tag in TAGS},
        )


class SuspendForm(PageForm):
    agent = forms.ChoiceField()
    reason = prose_field()

    def __init__(self, tenant: Tenant, typed: Any = None) -> None:
        super().__init__(typed, prefix="suspend")
        # One that a colleague suspended a moment ago is still a valid choice.
        agents = agent_choices(tenant, **({} if typed else {"suspended_at": None}))
        self.set_choices("agent", [("", "Choose one"), *agents])


class LiftForm(PageForm):
    reason = prose_field(label="Reason to lift it")


@form_page
def bulk_page(request: HttpRequest) -> HttpResponse:
    person, tenant = signed_in(request), current_tenant(request, Right.SUSPEND)
    if request.method == "POST" or "operation" in request.GET:
        require(person, Right.STOP, tenant.id)
    select = FiltersForm(request, tenant)
    show = partial(_page, request, tenant, select=select)
    if select.is_valid():
        with select.showing_refusals(request):
            change = BulkChange(tenant, select.roll_back, select.filters())
            return preview_or_ask(request, change, preview_bulk(change, actor=person), show)
    return show(select.http_status)


@require_POST
def suspend(request: HttpRequest) -> HttpResponse:
    tenant = current_tenant(request, Right.SUSPEND)
    form = SuspendForm(tenant, request.POST)
    if form.has_error("agent", "invalid_choice"):
        raise NotFound("agent")
    if form.is_valid():
        with form.showing_refusals(request):
            return _set_suspended(request, tenant, form.cleaned_data["agent"], True, form)
    return _page(request, tenant, form.http_status, suspend=form)


@require_POST
def lift(request: HttpRequest, agent_id: UUID) -> HttpResponse:
    tenant = current_tenant(request, Right.SUSPEND)
    if not tenant.agents.filter(id=agent_id).exists():
        raise NotFound("agent")
    form = LiftForm(request.POST, auto_id=f"%s-{agent_id}")
    if form.is_valid():
        with form.showing_refusals(request):
            return _set_suspended(request, tenant, agent_id, False, form)
    return _page(request, tenant, form.http_status, lifting=form)


def _set_suspended(
    request: HttpRequest, tenant: Tenant, agent_id: UUID, suspended: bool, form: PageForm
) -> HttpResponse:
    name, reason = tenant.agents.get(id=agent_id).name, form.cleaned_data["reason"]
    set_suspended(tenant, name, suspended, actor=signed_in(request), reason=reason)
    message = f"{shown(name)} is {'' if suspended else 'no longer '}suspended."
    return redirect_saying(request, message, f"{reverse('bulk')}?tenant={tenant.slug}")


def _page(request: HttpRequest, tenant: Tenant, status: int, **context: Any) -> HttpResponse:
    person, lifting = signed_in(request), context.get("lifting")
    if "ask" not in context:
        log_listing([], "the page that stops many runs", actor=person)
    if may(person, Right.STOP, tenant.id):
        context["known"] = known = recent_tag_values(person, tenant)
        context["select"] = select = context.get("select") or FiltersForm(request, tenant)
        context["tag_fields"] = [select[tag] for tag in TAGS if tag in known or select[tag].value()]
    context["suspend"] = context.get("suspend") or SuspendForm(tenant)
    context["suspended"] = []
    for agent, entry in suspensions(tenant):
        ids = f"%s-{agent.id}"
        form = lifting if lifting and lifting.auto_id == ids else LiftForm(auto_id=ids)
        context["suspended"].append((agent, entry, form))
    return render(request, "control/bulk.html", context, status=status)
