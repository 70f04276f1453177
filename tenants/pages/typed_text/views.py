from urllib.parse import urlsplit

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST

from audit.refusals import Forbidden
from tenants.pages import errors
from tenants.pages.current import signed_in
from tenants.pages.typed_text.marks import Mark
from tenants.pages.typed_text.store import Store


@require_POST
def keep(request: HttpRequest) -> HttpResponse:
    """A page's script posts a half-written form here, before the person leaves the page."""
    person_id, mark = str(signed_in(request).id), Mark.read(request.POST)
    store, response = Store(request, person_id), HttpResponse(status=204)
    if mark is None:
        return response
    if mark.person_id != person_id:
        raise Forbidden("forbidden", "This form was shown to someone else.")
    typed = mark.changed_in(request.POST)
    if not any(each.field.label for each in typed):
        store.forget_form(mark)
    elif not store.keep(mark, typed, response):
        return errors.not_kept()
    return response


@require_POST
def discard(request: HttpRequest) -> HttpResponse:
    address = request.POST.get("address", "")
    if not (address.startswith("/") and url_has_allowed_host_and_scheme(address, None)):
        return redirect("/")
    store = Store(request, str(signed_in(request).id))
    store.forget_page(request.POST.get("tenant", ""), urlsplit(address).path)
    return redirect(address)
