from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_safe

from tenants.access import Right, may
from tenants.pages.admin.forms import go_to
from tenants.pages.current import current_tenant, signed_in


@require_safe
def admin_home(request: HttpRequest) -> HttpResponse:
    """Leads to the first of these pages that the person may open."""
    person = signed_in(request)
    tenant = person.acting_in
    if person.is_operator and not (tenant and may(person, Right.REVIEW_ACCESS, tenant.id)):
        return redirect("operator")
    tenant = current_tenant(request, Right.REVIEW_ACCESS)
    is_admin = may(person, Right.ADMINISTER, tenant.id)
    return go_to(request, "admin_people" if is_admin else "access_review")
