from uuid import UUID

from django import forms
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from tenants.access import Right
from tenants.models import Topic, Webhook
from tenants.pages.admin.forms import done
from tenants.pages.current import current_tenant, signed_in, switch_to
from tenants.pages.editing import EditingForm, Stored
from tenants.pages.forms import PageForm, form_page, sent
from tenants.pages.sent_forms import show_once
from tenants.queries.webhooks import find_webhook, webhooks_for, with_last_error
from tenants.services import webhooks
from tenants.tokens import hashed


class WebhookForm(PageForm):
    address = forms.CharField(
        widget=forms.TextInput({"inputmode": "url", "spellcheck": "false", "autocomplete": "off"}),
        help_text="A token in it is stored encrypted, and not shown again.",
    )
    events = forms.MultipleChoiceField(
        choices=Topic.choices, widget=forms.CheckboxSelectMultiple, required=False
    )


class ChangeForm(EditingForm, WebhookForm):
    what = "webhook"


class SecretForm(EditingForm):
    what = "secret"
    overlap = forms.BooleanField(
        required=False,
        initial=True,
        label="Sign with the old secret too, for 24 hours",
        help_text="That gives you time to update the receiver. Untick it if the secret has leaked.",
    )


@require_safe
def webhooks_page(request: HttpRequest) -> HttpResponse:
    person, tenant = signed_in(request), current_tenant(request, Right.ADMINISTER)
    webhooks.view_webhooks(tenant, actor=person)
    listed = with_last_error(webhooks_for(person).filter(tenant=tenant)).order_by("created_at")
    context = {"webhooks": listed, "hosts": _hosts(), "topics": len(Topic)}
    return render(request, "webhooks/list.html", context)


@form_page
def add_page(request: HttpRequest) -> HttpResponse:
    tenant = current_tenant(request, Right.ADMINISTER)
    form = WebhookForm(sent(request), initial={"events": Topic.values})
    if form.is_valid():
        with form.showing_refusals(request):
            added = webhooks.add_webhook(tenant, actor=signed_in(request), **form.cleaned_data)
            return _show_secret(request, added)
    context = {"form": form, "hosts": _hosts()}
    return render(request, "webhooks/form.html", context, status=form.http_status)


@form_page
def change_page(request: HttpRequest, webhook_id: UUID) -> HttpResponse:
    webhook = open_webhook(request, webhook_id)
    form = ChangeForm(sent(request), lambda: _stored(request, webhook_id), webhook.tenant)
    if form.is_valid():
        with form.showing_refusals(request):
            change = form.if_unchanged(webhooks.change_webhook)
            change(webhook, actor=signed_in(request), **form.cleaned_data)
            return done(request, "The webhook is saved.", "admin_webhook", webhook.id)
    return _show_form(request, "form", webhook, form, hosts=_hosts())


@form_page
def secret_page(request: HttpRequest, webhook_id: UUID) -> HttpResponse:
    webhook = open_webhook(request, webhook_id)
    form = SecretForm(sent(request), lambda: _stored_secret(request, webhook_id), webhook.tenant)
    if form.is_valid():
        with form.showing_refusals(request):
            rotate = form.if_unchanged(webhooks.rotate_secret)
            rotated = rotate(webhook, actor=signed_in(request), **form.cleaned_data)
            return _show_secret(request, rotated)
    return _show_form(request, "rotate", webhook, form)


@form_page
def remove_page(request: HttpRequest, webhook_id: UUID) -> HttpResponse:
    webhook = open_webhook(request, webhook_id)
    if request.method == "POST":
        webhooks.remove_webhook(webhook, actor=signed_in(request))
        return done(request, "The webhook is removed.", "admin_webhooks")
    unsent = webhook.deliveries.waiting().count()
    return _show_form(request, "remove", webhook, PageForm(), unsent=unsent)


def open_webhook(request: HttpRequest, webhook_id: UUID) -> Webhook:
    webhook = find_webhook(signed_in(request), webhook_id)
    webhook.tenant = switch_to(request, webhook.tenant_id)
    return webhook


def _stored(request: HttpRequest, webhook_id: UUID) -> Stored:
    webhook = find_webhook(signed_in(request), webhook_id)
    # Hashed while encrypted, so that the page gives no way to test a guess at the token.
    token = bytes(webhook.encrypted_secret_address).hex()
    return {
        "address": webhook.address,
        "events": {topic: f"“{Topic(topic).label}”" for topic in webhook.events},
        "The token in the address": {hashed(token): ""} if webhook.secret_address else {},
    }


def _stored_secret(request: HttpRequest, webhook_id: UUID) -> Stored:
    number = find_webhook(signed_in(request), webhook_id).secret_number
    return {"The secret": {number: f"number {number}"}}


def _show_form(
    request: HttpRequest, template: str, webhook: Webhook, form: PageForm, **more: object
) -> HttpResponse:
    webhooks.view_webhooks(webhook.tenant, actor=signed_in(request), webhook=webhook)
    context = {"webhook": webhook, "form": form, **more}
    return render(request, f"webhooks/{template}.html", context, status=form.http_status)


def _show_secret(request: HttpRequest, webhook: Webhook) -> HttpResponse:
    return show_once(request, "webhooks/secret.html", {"webhook": webhook})


def _hosts() -> list[str]:
    return sorted(map(str, settings.WEBHOOK_HOSTS))
