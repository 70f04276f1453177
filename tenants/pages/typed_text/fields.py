"""Every form's fields note that they are on the page, and take back the text kept for them."""

from contextvars import ContextVar
from functools import cached_property
from typing import Any

from django import forms
from django.forms.renderers import DjangoTemplates
from django.http import HttpRequest
from django.utils.datastructures import MultiValueDict
from django.utils.encoding import escape_uri_path

from tenants.models import Person
from tenants.pages.typed_text.marks import Field, Mark, Typed, fingerprint
from tenants.pages.typed_text.store import Store

_TEXT = (forms.Textarea, forms.TextInput, forms.NumberInput, forms.EmailInput, forms.URLInput)


class Visit:
    """One request for a page: the form that came with it, and the fields that it shows."""

    def __init__(self, request: HttpRequest) -> None:
        self.request = request
        self.path = escape_uri_path(request.path)
        self.fields: dict[str, Field] = {}
        # The ids of the fields that show what came with this request.
        self.echoed: set[str] = set()
        # The ids of those that show what was kept.
        self.refilled: set[str] = set()

    @property
    def person(self) -> Person | None:
        """A request that was refused early has no user."""
        user = getattr(self.request, "user", None)
        return user if isinstance(user, Person) else None

    @property
    def tenant(self) -> str:
        tenant = self.person and self.person.acting_in
        return tenant.slug if tenant else ""

    @cached_property
    def sent(self) -> Mark | None:
        return Mark.read(self.request.POST) if self.request.method == "POST" else None

    @property
    def is_by_author(self) -> bool:
        return bool(self.sent and self.person and self.sent.person_id == str(self.person.id))

    @property
    def kept(self) -> list[Typed] | None:
        """What was kept for this page, apart from the form that has just been sent."""
        kept = self._kept_by_tenant.get(self.tenant)
        if kept is None or self.sent is None:
            return kept
        ids = {field.id for field in self.sent.fields}
        return [each for each in kept if each.field.id not in ids] or None

    @cached_property
    def _kept_by_tenant(self) -> dict[str, list[Typed]]:
        return Store(self.request, str(self.person.id)).by_tenant(self.path) if self.person else {}


current_visit: ContextVar[Visit | None] = ContextVar("current_visit", default=None)


class KeepingField(forms.BoundField):
    def value(self) -> Any:
        value, visit = super().value(), current_visit.get()
        if visit is None or not self._may_be_kept:
            return value
        was_sent = self.form.is_bound and visit.request.method == "POST"
        before = fingerprint(self.field.prepare_value(self.initial) if was_sent else value)
        label = str(self.label or self.name) if isinstance(self.field.widget, _TEXT) else ""
        field = visit.fields[self.auto_id] = Field(self.auto_id, self.html_name, label, before)
        if was_sent:
            visit.echoed.add(field.id)
            return value
        # A field that someone has changed meanwhile no longer matches, and keeps their value.
        for each in visit.kept or []:
            if each.field == field:
                visit.refilled.add(field.id)
                sent: Any = MultiValueDict({field.name: each.values} if each.values else {})
                return self.field.widget.value_from_datadict(sent, self.form.files, field.name)
        return value

    def build_widget_attrs(self, attrs: Any, widget: forms.Widget | None = None) -> Any:
        """`data-typed` tells the page's script of text that is in the HTML but not saved."""
        attrs = super().build_widget_attrs(attrs, widget)
        if visit := current_visit.get():
            value, field = self.value(), visit.fields.get(self.auto_id)
            if field and field.label and fingerprint(value) != field.before:
                return {**attrs, "data-typed": True}
        return attrs

    @property
    def _may_be_kept(self) -> bool:
        widget = self.field.widget
        is_code = widget.attrs.get("autocomplete") == "one-time-code"
        is_secret = is_code or isinstance(widget, forms.PasswordInput)
        return bool(self.auto_id) and not (is_secret or self.is_hidden or self.field.disabled)


class Renderer(DjangoTemplates):
    bound_field_class = KeepingField
