"""Fields and small steps that the admin pages share."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.urls import reverse

from audit.refusals import Invalid
from tenants.pages.current import signed_in


@dataclass(frozen=True)
class Option:
    words: str
    explanation: str = ""
    note: str = ""


class Checkboxes(forms.TypedMultipleChoiceField):
    """The service says how many must be ticked."""

    template = "admin/checkboxes.html"

    def __init__(
        self, coerce: Callable[[str], Any], options: Iterable[tuple[Any, Option]] = (), **more: Any
    ) -> None:
        widget = forms.CheckboxSelectMultiple
        super().__init__(
            coerce=coerce, choices=list(options), widget=widget, required=False, **more
        )


class Lifetime(forms.TypedChoiceField):
    DAYS = {30: "In 30 days", 90: "In 90 days", 365: "In a year"}

    def __init__(self, label: str = "The key expires") -> None:
        super().__init__(
            label=label,
            choices=[*self.DAYS.items(), ("", "Never")],
            coerce=lambda days: timedelta(days=int(days)),
            empty_value=None,
            initial=365,
            required=False,
        )


def sent_by_button(request: HttpRequest, *buttons: str) -> list[QueryDict | None]:
    """What to bind each of a page's forms to, in the order of their buttons' values for `do`."""
    pressed = request.POST.get("do")
    if request.method == "POST" and pressed not in buttons:
        raise Invalid.field("do", "Send the form with one of its buttons.")
    return [request.POST if pressed == button else None for button in buttons]


def done(
    request: HttpRequest, message: str, page: str, *parts: object, warning: str = ""
) -> HttpResponse:
    messages.success(request, message)
    if warning:
        messages.warning(request, warning)
    return go_to(request, page, *parts)


def go_to(request: HttpRequest, page: str, *parts: object) -> HttpResponse:
    """The address names the tenant, since another tab may have switched to a different one."""
    tenant = signed_in(request).acting_in
    return redirect(reverse(page, args=parts, query={"tenant": tenant.slug} if tenant else None))
