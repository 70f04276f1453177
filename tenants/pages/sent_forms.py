"""What a view calls when its answer to a form is a page: a secret, or a preview.

Both get an address of their own, so that reloading and Back send no form. The middleware in
`waypost.http.sent_forms` does the rest. A script that sends no rendered form gets the page at once.
"""

from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.views.decorators.http import require_safe

from audit.refusals import Refusal
from tenants.models import Person
from tenants.pages.current import signed_in
from tenants.services.sent_forms import SECRET_MINUTES, Answer, Column, Sending, kept_for

TOKEN_FIELD = "csrfmiddlewaretoken"  # noqa: S105 - it is a name
# `shell/messages.html` starts with this.
_MESSAGES = "<!-- messages -->"


@dataclass
class Posted:
    """What the middleware and the view tell each other about the form that a request sends."""

    sending: Sending
    came_back: bool = False
    is_repeat: bool = False
    first_answer: Answer | None = None
    reached_view: bool = False
    has_changed: bool = False
    messages: list[tuple[int, str]] = field(default_factory=list)
    kept: dict[Column, Any] = field(default_factory=dict)


class WantsAddress(Exception):
    """Ends a view that was about to answer a form with a preview."""


class NoLongerShown(Refusal):
    status = 404

    def __init__(self) -> None:
        super().__init__(
            "no_longer_shown",
            f"This page held a secret. It is shown for {SECRET_MINUTES} minutes, and only until "
            "whoever made it signs out or loses a role. If the secret is lost, replace it.",
        )


def posted_by(request: HttpRequest) -> Posted | None:
    return vars(request).get("posted")


def give_an_address(request: HttpRequest) -> None:
    """Call this before working out a preview, which must change nothing.

    The browser is sent to an address that runs the view again with the same fields. Only those are
    kept, so each showing checks the person's rights and logs its read.
    """
    if posted_by(request):
        raise WantsAddress


def is_preview(request: HttpRequest) -> bool:
    """Whether the view runs from such an address, which Back and a reload open again."""
    return "previewed_fields" in vars(request)


def show_once(request: HttpRequest, template: str, context: dict[str, Any]) -> HttpResponse:
    """Answer with a page that holds a new secret. It is kept whole, so show no run's content."""
    if not (posted := posted_by(request)):
        return render(request, template, context)
    # A waiting message and a warning of damage may name a run.
    page = render(request, template, context | {"messages": (), "damage_shown": None})
    roles = sorted(_roles_of(signed_in(request)))
    posted.kept["encrypted_page"] = {"html": page.content.decode(), "roles": roles}
    return redirect("shown_once", posted.sending.id)


@require_safe
def shown_once_page(request: HttpRequest, sent_id: UUID) -> HttpResponse:
    page = kept_for(cookies_of(request), sent_id, "encrypted_page")
    if not page or not _roles_of(signed_in(request)).issuperset(page["roles"]):
        raise NoLongerShown
    said = render_to_string("shell/messages.html", request=request)
    return HttpResponse(page["html"].replace(_MESSAGES, said, 1))


def cookies_of(request: HttpRequest) -> dict[str, str]:
    names = (settings.SESSION_COOKIE_NAME, settings.CSRF_COOKIE_NAME)
    return {name: request.COOKIES.get(name, "") for name in names}


def fields_of(request: HttpRequest) -> dict[str, list[str]]:
    return {name: values for name, values in request.POST.lists() if name != TOKEN_FIELD}


def _roles_of(person: Person) -> set[str]:
    roles = {f"{tenant_id} {role}" for tenant_id, held in person.roles.items() for role in held}
    return roles | ({"operator"} if person.is_operator else set())
