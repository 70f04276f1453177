"""One webhook's page: its switches and its delivery log."""

from collections.abc import Iterator, Sequence
from uuid import UUID

from django import forms
from django.conf import settings
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from audit.refusals import Invalid
from checkpoints.web.pages.csv_files import MOST_ROWS, csv_response
from checkpoints.web.pages.paging import slice_of, wants_csv
from tenants.models import Delivery, Person, Webhook
from tenants.pages.admin.webhooks import open_webhook
from tenants.pages.current import signed_in
from tenants.pages.forms import PageForm, form_page, redirect_saying, sent
from tenants.services import webhooks
from tenants.webhook_requests import GONE

_TABS = {
    "": ("All", Q()),
    "waiting": ("Not delivered", Q(delivered_at=None)),
    "delivered": ("Delivered", Q(delivered_at__isnull=False)),
}
_COLUMNS = (
    *("Message id", "Event", "At", "Attempts", "Last tried", "Outcome", "Delivered", "Next try"),
)


class Switches(PageForm):
    do = forms.CharField(required=False)
    resend = forms.UUIDField(required=False, widget=forms.HiddenInput)


@form_page
def webhook_page(request: HttpRequest, webhook_id: UUID) -> HttpResponse:
    person, webhook = signed_in(request), open_webhook(request, webhook_id)
    form = Switches(sent(request))
    if form.is_valid():
        with form.showing_refusals(request):
            message = _switch(webhook, person, **form.cleaned_data)
            return redirect_saying(request, message, request.get_full_path())

    if (status := request.GET.get("status", "")) not in _TABS:
        raise Invalid.field("status", "Choose one from the list.")
    deliveries = webhook.deliveries.filter(_TABS[status][1]).order_by("-created_at", "id")
    webhooks.view_webhooks(webhook.tenant, actor=person, webhook=webhook)
    if wants_csv(request):
        return csv_response("deliveries", _COLUMNS, _rows(deliveries))
    page = slice_of(request, deliveries)
    context = {
        "webhook": webhook,
        "form": form,
        "tabs": [(tab, words) for tab, (words, _) in _TABS.items()],
        "status": status,
        "page": page,
        "has_next_tries": any(not each.delivered_at for each in page.rows),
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


def _rows(deliveries: QuerySet[Delivery]) -> Iterator[Sequence[object]]:
    for each in deliveries[:MOST_ROWS].iterator():
        tries = (each.attempts, each.tried_at, each.outcome)
        ending = (each.delivered_at, None if each.delivered_at else each.next_try_at)
        yield each.message_id, each.event, each.created_at, *tries, *ending
    if deliveries[MOST_ROWS:].exists():
        yield [f"Only the newest {MOST_ROWS:,} deliveries are listed."]
