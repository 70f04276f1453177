from collections.abc import Iterator
from contextlib import contextmanager

from django import forms
from django.http import HttpRequest

from audit.refusals import Invalid, Refusal
from tenants.pages.errors import record_refusal


class PageForm(forms.Form):
    """A form whose rules live in a service, and which shows that service's refusal."""

    refusal: Refusal | None = None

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
                for name, messages in refusal.errors.items():
                    self._add_messages(name, messages)
            else:
                self.add_error(None, refusal.detail)

    @property
    def http_status(self) -> int:
        if self.refusal:
            return self.refusal.status
        return 400 if self.errors else 200

    def _add_messages(self, name: str, messages: list[str]) -> None:
        for message in messages:
            if name in self.fields and not self[name].is_hidden:
                self.add_error(name, message)
            else:
                self.add_error(None, f"{name.replace('_', ' ').capitalize()}: {message}")
