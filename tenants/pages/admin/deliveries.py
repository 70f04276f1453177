"""One webhook's page: its switches and its delivery log."""

import csv
from uuid import UUID

from django import forms
from django.conf import settings
from django.contrib import messages
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone

from audit.refusals import Invalid
from tenants.models import Delivery, Person, Webhook
from tenants.pages.admin.parts import form_page, sent
from tenants.pages.admin.webhooks import open_webhook
from tenants.pages.current import signed_in
from tenants.pages.forms import PageForm
from tenants.services import webhooks
from tenants.webhook_requests import GONE

_TABS = {
    "": ("All", Q()),
    "waiting": ("Not delivered", Q(delivered_at=None)),
    "delivered": ("Delivered", Q(delivered_at__isnull=False)),
}
_ROWS = 50
_CSV_ROWS = 50_000


class Filters(forms.Form):
    status = forms.ChoiceField(choices=[(tab, tab) for tab in _TABS], required=False)
    page = forms.IntegerField(min_value=1, max_value=1_000_000, required=False)


class Switches(PageForm):
    do = forms.CharField(required=False)
    resend = forms.UUIDField(required=False, widget=forms.HiddenInput)


@form_page
def webhook_page(request: HttpRequest, webhook_id: UUID) -> HttpResponse:
    person, webhook = signed_in(request), open_webhook(request, webhook_id)
    form = Switches(sent(request))
    if form.is_valid():
        with form.showing_refusals(request):
            messages.success(request, _switch(webhook, person, **form.cleaned_data))
            return redirect(request.get_full_path())

    filters = Filters(request.GET)
    if not filters.is_valid():
        raise Invalid({name: ["Choose one from the list."] for name in filters.errors})
    status, number = filters.cleaned_data["status"], filters.cleaned_data["page"] or 1
    deliveries = webhook.deliveries.filter(_TABS[status][1]).order_by("-created_at", "id")
    webhooks.view_webhooks(webhook.tenant, actor=person, webhook=webhook)
    if request.GET.get("format") == "csv":
        return _spreadsheet(deliveries)
    rows = list(deliveries[(number - 1) * _ROWS : number * _ROWS + 1])
    context = {
        "webhook": webhook,
        "form": form,
        "tabs": [(tab, words) for tab, (words, _) in _TABS.items()],
        "status": status,
        "page": rows[:_ROWS],
        "position": f"Page {number:,}",
        "previous": number > 1 and f"?status={status}&page={number - 1}",
        "next": len(rows) > _ROWS and f"?status={status}&page={number + 1}",
        "waiting": webhook.deliveries.waiting().count(),
        "days": settings.WEBHOOK_LOG_DAYS,
        "now": timezone.now(),
        "is_gone": webhook.deliveries.waiting().filter(outcome=GONE).exists(),
    }
    return render(request, "webhooks/webhook.html", context, status=form.http_status)


def _switch(webhook: Webhook, person: Person, do: str, resend: UUID | None) -> str:
    if resend:
        webhooks.resend(webhook, resend, actor=person)
        return "The message is on its way again."
    match do:
        case "pause" | "resume":
            webhooks.pause_webhook(webhook, actor=person, paused=do == "pause")
            return f"The webhook is {do}d."
        case "test":
            webhooks.send_test(webhook, actor=person)
            return "A test is on its way. Reload this page to see how it went."
        case "retry":
            webhooks.retry_waiting(webhook, actor=person)
            return "What is waiting is on its way. Reload this page to see how it went."
    raise Invalid.field("do", "Use one of the page’s buttons.")


def _spreadsheet(deliveries: QuerySet[Delivery]) -> HttpResponse:
    """Every cell is in Waypost's own words, so none needs masking or can be a formula."""
    response = HttpResponse(content_type="text/csv; charset=utf-8")
    response["Content-Disposition"] = (
        f'attachment; filename="deliveries-{timezone.localdate()}.csv"'
    )
    writer = csv.writer(response)
    writer.writerow(
        ("Message id", "Event", "At", "Attempts", "Last tried", "Outcome", "Delivered", "Next try")
    )
    for count, each in enumerate(deliveries[: _CSV_ROWS + 1].iterator()):
        if count == _CSV_ROWS:
            writer.writerow([f"Only the newest {_CSV_ROWS:,} deliveries are listed."])
            break
        tries = (each.attempts, each.tried_at, each.outcome)
        ending = (each.delivered_at, None if each.delivered_at else each.next_try_at)
        writer.writerow((each.message_id, each.event, each.created_at, *tries, *ending))
    return response
