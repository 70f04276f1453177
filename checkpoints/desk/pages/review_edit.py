"""Edit an action's parameters in a form made from them, check the change, and approve it."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.utils.crypto import salted_hmac
from django.views.decorators.http import require_http_methods

from audit.refusals import Invalid, NotFound, why_not
from checkpoints.content.display.page_pointers import Path
from checkpoints.content.display.phrases import html_size, plain, raw_path
from checkpoints.content.display.visible_text import visible
from checkpoints.content.masking.credentials import DOT
from checkpoints.content.masking.lens import Lens
from checkpoints.content.parsing.parameters import leaves, with_leaves
from checkpoints.content.parsing.typed_input import typed_number
from checkpoints.content.parsing.values import Number, Value, dump, load
from checkpoints.desk.pages.deciding import next_review_url, redirect_after_decision
from checkpoints.desk.pages.grounds_facts import action_grounds
from checkpoints.desk.pages.queue_filters import QueuePosition, chosen_queue, query_of
from checkpoints.desk.pages.queue_rows import headline
from checkpoints.gate.queries.review import lost_time, review_lens
from checkpoints.gate.services.deciders import require_may_decide
from checkpoints.gate.services.decisions import decide, require_as_seen
from checkpoints.gate.services.hidden_parameters import require_visible_parameters
from checkpoints.gate.services.viewing import view_review
from checkpoints.models import Decision
from checkpoints.visibility.lookups import find_review
from tenants.access import Right, require
from tenants.pages.current import signed_in, switch_to
from tenants.pages.forms import PageForm, sent

MOST_FIELDS = 200
_MOST_BYTES = 60_000
_ONE_LINE = 60


@dataclass(frozen=True)
class Parameter:
    position: int
    path: Path
    stored: Value
    shown: Value

    @cached_property
    def name(self) -> str:
        """The field's name: a hash of the masked path, so no value lands in another field."""
        return "p" + hashlib.sha256(dump(self.path)).hexdigest()[:12]

    @property
    def label(self) -> str:
        return raw_path(self.path) or "value"

    @property
    def is_masked(self) -> bool:
        return self.shown != self.stored

    @property
    def now(self) -> str:
        return visible(plain(self.shown))

    @property
    def initial(self) -> str:
        return "" if self.shown in (None, "") else self.now.replace("\r\n", "\n")

    def field(self) -> forms.Field:
        options: dict[str, Any] = {"label": self.label, "initial": self.initial, "required": False}
        if isinstance(self.stored, bool):
            return forms.ChoiceField(choices=[("yes", "yes"), ("no", "no")], **options)
        if "\n" in self.initial or len(self.initial) > _ONE_LINE:
            return forms.CharField(widget=forms.Textarea(attrs={"rows": 4}), **options)
        return forms.CharField(widget=forms.TextInput(attrs={"autocomplete": "off"}), **options)

    def read(self, typed: str) -> Value:
        """The value, in the parameter's own type. What was left as shown stays as stored."""
        typed = typed.replace("\r\n", "\n")
        if typed == self.initial.strip():
            return self.stored
        if self.is_masked and DOT in typed:
            raise ValueError("Part of this is masked. Leave it as shown, or type the whole value.")
        if "⟨U+" in typed:
            raise ValueError("⟨U+…⟩ stands for a hidden character. Take it out, or change nothing.")
        if isinstance(self.stored, bool):
            return typed == "yes" if typed else self.stored
        return typed_number(typed) if isinstance(self.stored, Number) else typed


class EditForm(PageForm):
    digest = forms.CharField(widget=forms.HiddenInput)
    checked = forms.CharField(required=False, widget=forms.HiddenInput)
    user_turn_seen = forms.IntegerField(required=False, min_value=0, widget=forms.HiddenInput)
    reason = forms.CharField(widget=forms.Textarea(attrs={"rows": 3}))

    def __init__(self, data: QueryDict | None, stored: Value, lens: Lens) -> None:
        self.parameters, self.left_out = _parameters(stored, lens)
        as_shown = {parameter.name: parameter.initial for parameter in self.parameters}
        super().__init__(None if data is None else as_shown | data.dict())
        self.fields.update({parameter.name: parameter.field() for parameter in self.parameters})
        self.changes: dict[int, Value] = {}

    def clean(self) -> None:
        for parameter in self.parameters:
            if parameter.name in self.cleaned_data:
                try:
                    value = parameter.read(self.cleaned_data[parameter.name])
                except ValueError as error:
                    self.add_error(parameter.name, str(error))
                else:
                    if value != parameter.stored:
                        self.changes[parameter.position] = value

    def rows(self) -> Iterator[tuple[Parameter, forms.BoundField]]:
        return ((parameter, self[parameter.name]) for parameter in self.parameters)


def _parameters(stored: Value, lens: Lens) -> tuple[list[Parameter], int]:
    """The parameters that fit on a page, and how many do not."""
    pairs = list(zip(leaves(stored), leaves(lens.value(stored)), strict=True))
    fitting: list[Parameter] = []
    room = _MOST_BYTES
    for position, ((_, value), (path, shown)) in enumerate(pairs):
        if len(fitting) == MOST_FIELDS:
            break
        parameter = Parameter(position, path, value, shown)
        if (size := html_size(parameter.now, parameter.label)) <= room:
            fitting.append(parameter)
            room -= size
    return fitting, len(pairs) - len(fitting)


@require_http_methods(["GET", "HEAD", "POST"])
def edit_page(request: HttpRequest, review_id: UUID) -> HttpResponse:
    person = signed_in(request)
    review = find_review(person, review_id)
    queue = chosen_queue(request, switch_to(request, review.run.tenant_id))
    require(person, Right.DECIDE, review.run.tenant_id, stream=review.stream)
    if review.action is None:
        raise NotFound("action to edit")
    # Always masked, since a reveal that expired before the POST would make fields look edited.
    stored, lens = load(review.action.params), review_lens(review)
    form = EditForm(sent(request), stored, lens)
    context: dict[str, Any] = {}
    if form.is_bound:
        is_valid = form.is_valid()
        with form.showing_refusals(request):
            require_as_seen(review, form.cleaned_data.get("digest", ""))
            if is_valid and not form.changes:
                raise Invalid.field("parameters", "None is changed. Change one, or go back.")
            if is_valid:
                edited = with_leaves(stored, form.changes)
                proof = _proof(review.digest, edited)
                if form.cleaned_data["checked"] == proof:
                    onward = next_review_url(request, queue, review)
                    decided = decide(
                        review,
                        actor=person,
                        decision=Decision.Kind.EDIT,
                        digest=form.cleaned_data["digest"],
                        reason=form.cleaned_data["reason"],
                        params=dump(edited),
                        user_turn_seen=form.cleaned_data["user_turn_seen"],
                    )
                    return redirect_after_decision(request, decided, onward)
                context = {"checked": proof, "changed": _before_and_after(form, edited, lens)}
    view_review(review, actor=person)
    context |= {
        "review": review,
        "run": review.run,
        "title": headline(review, lens),
        "form": form,
        "lost_time": lost_time(review),
        **action_grounds(review.action, person, lens, revealed=False),
        "obstacle": why_not(require_may_decide, review, person, Decision.Kind.EDIT),
        "hidden": why_not(
            require_visible_parameters, review, with_leaves(stored, form.changes), lens, person
        ),
        "place": QueuePosition(query_of(request, queue)),
    }
    return render(request, "desk/edit.html", context, status=form.http_status)


def _proof(digest: str, edited: Value) -> str:
    """An HMAC of the edit, which ties the approval to the change that the person was shown."""
    return salted_hmac("edit", digest.encode() + dump(edited), algorithm="sha256").hexdigest()


def _before_and_after(form: EditForm, edited: Value, lens: Lens) -> list[tuple[Parameter, str]]:
    after = [value for _, value in leaves(Lens(edited, known=lens.secrets).value(edited))]
    return [
        (parameter, visible(plain(after[parameter.position])))
        for parameter in form.parameters
        if parameter.position in form.changes
    ]
