"""The verification page. It is separate from the Log page, which admins may not read."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from records.queries.integrity import alarms
from records.services.verification import ask_to_verify, view_integrity_status
from tenants.access import Right, may
from tenants.models import Person
from tenants.pages.current import current_tenant, signed_in
from tenants.pages.forms import form_page
from tenants.pages.middleware import is_page


@form_page
def integrity_page(request: HttpRequest) -> HttpResponse:
    person, tenant = signed_in(request), current_tenant(request, Right.READ_INTEGRITY)
    if request.method == "POST":
        ask_to_verify(tenant, actor=person)
        return redirect(f"{reverse('integrity')}?tenant={tenant.slug}")
    context = {"integrity": view_integrity_status(tenant, actor=person)}
    return render(request, "log/integrity.html", context)


def banner(request: HttpRequest) -> dict[str, Any]:
    """A context processor. `record_alarms` is lazy, so an htmx fragment costs no query."""
    if not is_page(request) or not isinstance(person := request.user, Person):
        return {}
    tenant = person.acting_in
    if tenant is None or not may(person, Right.SEE_ALARMS, tenant.id):
        return {}
    return {"record_alarms": lambda: alarms(tenant)}
