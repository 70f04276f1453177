from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, cast

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.views.decorators.http import require_http_methods

from audit.refusals import Invalid, Refusal
from tenants.pages.errors import record_refusal

form_page = require_http_methods(["GET", "HEAD", "POST"])


def sent(request: HttpRequest) -> QueryDict | None:
    """What to bind a page's only form to."""
    return request.POST if request.method == "POST" else None


def redirect_saying(request: HttpRequest, message: str, to: Any, *parts: object) -> HttpResponse:
    messages.success(request, message)
    return redirect(to, *parts)


def prose_field(rows: int = 2, **options: Any) -> forms.CharField:
    return forms.CharField(widget=forms.Textarea({"rows": rows}), **options)


class PageForm(forms.Form):
    """A form whose rules live in a service, and which shows that service's refusal."""

    refusal: Refusal | None = None

    def set_choices(self, name: str, choices: Iterable[tuple[Any, Any]]) -> None:
        cast(forms.ChoiceField, self.fields[name]).choices = choices

    def add_error(self, field: str | None, error: Any) -> None:
        """The first field at fault takes the focus, since it may be far down the page."""
        super().add_error(field, error)
        if field and not self.fields[field].widget.is_hidden:
            self.fields[field].widget.attrs["autofocus"] = True

    @contextmanager
    def showing_refusals(self, request: HttpRequest) -> Iterator[None]:
        """A refusal ends the block and becomes the form's errors, so what was typed is kept."""
        try:
            yield
        except Refusal as refusal:
            if refusal.status == 404:
                raise
            record_refusal(request, refusal)
            self.refusal = refusal
            if isinstance(refusal, Invalid):
                for name, errors in refusal.errors.items():
                    self._add_errors(name, errors)
            else:
                self.add_error(None, refusal.detail)

    @property
    def http_status(self) -> int:
        if self.refusal:
            return self.refusal.status
        return 400 if self.errors else 200

    def _add_errors(self, name: str, errors: list[str]) -> None:
        for message in errors:
            if name in self.fields and not self[name].is_hidden:
                self.add_error(name, message)
            else:
                self.add_error(None, f"{name.replace('_', ' ').capitalize()}: {message}")
