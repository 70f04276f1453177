"""The Access review page: who holds what, granted by whom and last used when."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from datetime import datetime
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_safe

from audit.refusals import Invalid, find_one
from checkpoints.web.pages.csv_files import csv_response
from checkpoints.web.pages.paging import slice_of, wants_csv
from tenants.access import Right
from tenants.pages.admin.forms import done
from tenants.pages.current import current_tenant, signed_in
from tenants.pages.forms import PageForm, form_page, prose_field, sent
from tenants.queries.holdings import Kind, holdings
from tenants.services.access_review import digest_of, sign_off, sign_offs
from tenants.services.admin_guards import view_access

_COLUMNS = {
    "kind": "Kind",
    "holder": "Holder",
    "holds": "Holds",
    "detail": "Detail",
    "granted_by": "Granted by",
    "granted_at": "Granted at",
    "last_used": "Last used",
    "expires_at": "Expires at",
    "holder_id": "Holder id",
}
_TIMES = ("granted_at", "last_used", "expires_at")


class SignOffForm(PageForm):
    digest = forms.CharField(widget=forms.HiddenInput)
    note = prose_field(
        label="Note (optional)",
        required=False,
        help_text="What you checked the list against, and what you changed.",
    )


@form_page
def access_review_page(request: HttpRequest) -> HttpResponse:
    right = Right.ADMINISTER if request.method == "POST" else Right.REVIEW_ACCESS
    tenant, actor = current_tenant(request, right), signed_in(request)
    form = SignOffForm(sent(request))
    if form.is_valid():
        with form.showing_refusals(request):
            sign_off(tenant, actor=actor, **form.cleaned_data)
            return done(request, "Your sign-off is on the record.", "access_review")
    held = holdings(tenant)
    if wants_csv(request):
        kinds = request.GET.getlist("kind") or Kind.values
        if set(kinds) - set(Kind.values):
            raise Invalid.field("kind", f"Choose from {', '.join(Kind.values)}.")
        view_access(tenant, "the access review, as CSV", actor=actor)
        return _csv("access", (asdict(each) for each in held if each.kind in kinds))
    view_access(tenant, "the access review", actor=actor)
    last = sign_offs(tenant).first()
    signed = {each["terms"] for each in last.content["holdings"]} if last else set()
    now = {each.terms for each in held}
    context = {
        "groups": [(kind, [each for each in held if each.kind == kind]) for kind in Kind],
        "digest": digest_of(held),
        "form": form,
        "last": last,
        "new": now - signed if last else set(),
        "gone": len(signed - now),
        "history": slice_of(request, sign_offs(tenant), 10),
    }
    return render(request, "admin/access_review.html", context, status=form.http_status)


@require_safe
def sign_off_csv(request: HttpRequest, seq: int) -> HttpResponse:
    tenant = current_tenant(request, Right.REVIEW_ACCESS)
    entry = find_one(sign_offs(tenant).filter(seq=seq), "sign-off")
    day = timezone.localdate(entry.at)
    view_access(tenant, f"the access review of {day}", actor=signed_in(request))
    return _csv(f"access-signed-{day}-exported", map(_with_times, entry.content["holdings"]))


def _with_times(signed: dict[str, Any]) -> dict[str, Any]:
    """The log keeps times as text in UTC, and a download gives them in the reader's zone."""
    return signed | {name: datetime.fromisoformat(signed[name]) for name in _TIMES if signed[name]}


def _csv(name: str, held: Iterable[Mapping[str, Any]]) -> HttpResponse:
    rows = ([each[column] for column in _COLUMNS] for each in held)
    return csv_response(name, list(_COLUMNS.values()), rows)
