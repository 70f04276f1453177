"""Retention: how long runs are kept, and what a change would remove."""

from collections.abc import Iterator
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize

from checkpoints.models import Job
from checkpoints.policy.queries import open_changes, open_proposal
from records.descriptions.retention import retention_digest
from records.queries.retention import Periods, current_retention, was_last_proposed
from records.services import retention
from tenants.access import Right
from tenants.models import Agent, Tenant
from tenants.pages.current import current_tenant, signed_in
from tenants.pages.editing import EditingForm, Stored
from tenants.pages.forms import form_page, prose_field, redirect_saying, sent
from tenants.pages.sent_forms import give_an_address

_FOR_EVER = ("for ever", "forever", "ever", "never")
_AS_THE_TENANT = "same"


class DaysField(forms.CharField):
    """Gives days, None for ever, or `_AS_THE_TENANT` if it is empty."""

    def clean(self, value: Any) -> int | str | None:
        typed = " ".join(super().clean(value).lower().split())
        if not typed:
            return _AS_THE_TENANT
        if typed in _FOR_EVER:
            return None
        number = typed.removesuffix("s").removesuffix("day").strip()
        if number.isdecimal() and len(number) < 10 and 1 <= int(number) <= retention.MOST_DAYS:
            return int(number)
        raise forms.ValidationError(f"{retention.DAYS_WANTED} in digits alone, or “for ever”.")


class RetentionForm(EditingForm):
    what = "retention"
    days = DaysField(label="Days to keep a run", help_text="Such as 3650, or “for ever”.")
    reason = prose_field(required=False)
    # The digest of the preview, so that only what was previewed can be proposed.
    seen = forms.CharField(required=False)

    def __init__(self, tenant: Tenant, sent: Any) -> None:
        self.tenant, self.agents = tenant, list(tenant.agents.order_by("name"))
        super().__init__(sent, self._stored, tenant)
        for agent in self.agents:
            self.fields[f"agent-{agent.id}"] = DaysField(
                label=agent.name,
                required=False,
                widget=forms.TextInput({"placeholder": "As above"}),
            )

    def _stored(self) -> Stored:
        in_force = Periods.of(current_retention(self.tenant))
        own = {f"agent-{agent_id}": days for agent_id, days in in_force.overrides.items()}
        periods = {
            name: {days: f"{days:,} day{pluralize(days)}"} if days else {"for ever": "for ever"}
            for name, days in {"days": in_force.days, **own}.items()
        }
        return {**periods, **open_proposal(self.tenant, Job.Kind.RETENTION)}

    def by_agent(self) -> Iterator[tuple[Agent, forms.BoundField]]:
        return ((agent, self[f"agent-{agent.id}"]) for agent in self.agents)

    def periods(self) -> Periods:
        typed = {agent.name: self.cleaned_data[field.name] for agent, field in self.by_agent()}
        overrides = {name: days for name, days in typed.items() if days != _AS_THE_TENANT}
        return retention.checked_periods(self.tenant, self.cleaned_data["days"], overrides)


@form_page
def retention_page(request: HttpRequest) -> HttpResponse:
    person, tenant = signed_in(request), current_tenant(request, Right.ADMINISTER)
    current = retention.view_retention(tenant, actor=person)
    form = RetentionForm(tenant, sent(request))
    context: dict[str, Any] = {"form": form, "retention": current}
    if form.is_valid():
        draft = None
        with form.showing_refusals(request):
            draft = form.periods()
            form.require_unchanged()
            context["seen"] = retention_digest(tenant, draft)
            if "propose" in request.POST and form.cleaned_data["seen"] == context["seen"]:
                propose = form.if_unchanged(retention.propose_retention)
                reason = form.cleaned_data["reason"]
                return redirect(propose(tenant, draft, actor=person, reason=reason))
            give_an_address(request)
            context["changed"] = "propose" in request.POST
            preview = retention.preview_retention(tenant, draft, actor=person)
            context["effects"], context["description"] = preview
        if form.meanwhile and draft and was_last_proposed(tenant, draft, by=person):
            # Going back to the preview after proposing leads here.
            page = f"{request.path}?tenant={tenant.slug}"
            return redirect_saying(request, "You have proposed these periods already.", page)
    context["waiting"] = open_changes(tenant, Job.Kind.RETENTION).first()
    return render(request, "retention/retention.html", context, status=form.http_status)
