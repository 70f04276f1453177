"""The Flags page: changes that opened a way to content, for an auditor to mark as seen."""

from uuid import UUID

from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST, require_safe

from checkpoints.web.pages.csv_files import csv_response
from checkpoints.web.pages.paging import slice_of, wants_csv
from tenants.access import Right
from tenants.pages.admin.forms import done
from tenants.pages.current import current_tenant, signed_in
from tenants.services.admin_guards import view_access
from tenants.services.flags import auditors_since, mark_seen, why_not_mark

_COLUMNS = {
    "created_at": "When",
    "raiser_name": "Who",
    "what": "Did what",
    "invitation__accepted_by__username": "Accepted by",
    "seen_by__username": "Seen by",
    "seen_at": "Seen at",
}


@require_safe
def flags_page(request: HttpRequest) -> HttpResponse:
    tenant, person = current_tenant(request, Right.REVIEW_ACCESS), signed_in(request)
    view_access(tenant, "the flags", actor=person)
    flags = tenant.flags.order_by(F("seen_at").desc(nulls_first=True), "-created_at")
    if wants_csv(request):
        rows = flags.values_list(*_COLUMNS)
        return csv_response("flags", list(_COLUMNS.values()), rows)
    page = slice_of(request, flags.select_related("seen_by", "invitation__accepted_by"))
    auditors = auditors_since(tenant)
    context = {
        "page": page,
        "rows": [(flag, why_not_mark(flag, person, tenant, auditors)) for flag in page.rows],
        "has_auditor": bool(auditors),
    }
    return render(request, "admin/flags.html", context)


@require_POST
def mark_flag(request: HttpRequest, flag_id: UUID) -> HttpResponse:
    mark_seen(current_tenant(request, Right.MARK_FLAGS), flag_id, actor=signed_in(request))
    return done(request, "The flag is marked as seen.", "access_flags")
