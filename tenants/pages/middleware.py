from collections.abc import Callable

from django.conf import settings
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.cache import add_never_cache_headers
from django_htmx.http import HttpResponseClientRefresh

from audit.keys.encryption import Damaged
from audit.refusals import Refusal
from tenants.access import refuse_if_closed
from tenants.pages.current import choose_tenant, signed_in
from tenants.pages.errors import damage_page, record_refusal, refusal_page


def is_page(request: HttpRequest) -> bool:
    return not request.path_info.startswith("/api/")


class PageMiddleware:
    """Gives a page its tenant and time zone, and shows refusals. It leaves the API alone."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if not is_page(request):
            return self.get_response(request)
        if not request.user.is_authenticated:
            return self._for_anonymous(request)
        with timezone.override(signed_in(request).time_zone):
            response = self._for_a_person(request)
            if response.status_code == 405 and request.method == "GET":
                response = _only_takes_a_form(request, response)
        add_never_cache_headers(response)
        return response

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        if isinstance(exception, Refusal) and is_page(request):
            return refusal_page(request, exception)
        if isinstance(exception, Damaged) and is_page(request):
            return damage_page(request, exception)
        return None

    def _for_a_person(self, request: HttpRequest) -> HttpResponse:
        if not request.path_info.startswith("/accounts/"):
            try:
                refuse_if_closed(signed_in(request), request.GET.get("tenant", ""))
            except Refusal as refusal:
                record_refusal(request, refusal)
                if "HX-Request" in request.headers:
                    return HttpResponseClientRefresh()
                return redirect_to_login(request.get_full_path(), "authenticator")
        try:
            choose_tenant(request)
        except Refusal as refusal:
            return refusal_page(request, refusal)
        return self.get_response(request)

    def _for_anonymous(self, request: HttpRequest) -> HttpResponse:
        response = self.get_response(request)
        sent_to_sign_in = response.get("Location", "").startswith(str(settings.LOGIN_URL))
        if sent_to_sign_in and "HX-Request" in request.headers:
            # htmx would put the sign-in form in the middle of the page that outlived its session.
            return HttpResponseClientRefresh()
        return response


def _only_takes_a_form(request: HttpRequest, empty: HttpResponse) -> HttpResponse:
    """Back leads here, if a form that was sent to an address of its own was refused."""
    refusal = Refusal("no_page", "This address only takes a form. Go back once more to find it.")
    refusal.status, refusal.recorded = 405, True
    page = refusal_page(request, refusal)
    page["Allow"] = empty["Allow"]
    return page
