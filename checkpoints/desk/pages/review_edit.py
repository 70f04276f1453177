"""Edit an action's parameters in a form made from them, check the change, and approve it."""

from collections.abc import Mapping
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.crypto import salted_hmac
from django.views.decorators.http import require_http_methods

from audit.refusals import Invalid, NotFound, why_not
from checkpoints.content.editing.draft import Draft
from checkpoints.content.parsing.values import Value, dump, load
from checkpoints.desk.pages.deciding import next_review_url, redirect_after_decision
from checkpoints.desk.pages.grounds_facts import action_grounds
from checkpoints.desk.pages.queue_filters import QueuePosition, chosen_queue, query_of
from checkpoints.desk.pages.queue_rows import headline
from checkpoints.gate.queries.review import lost_time, review_lens
from checkpoints.gate.services.deciders import require_may_decide
from checkpoints.gate.services.decisions import decide, require_as_seen
from checkpoints.gate.services.hidden_parameters import require_visible_parameters
from checkpoints.gate.services.viewing import view_review
from checkpoints.models import Decision, Review
from checkpoints.visibility.lookups import find_review
from tenants.access import Right, require
from tenants.models import Person
from tenants.pages.current import signed_in, switch_to
from tenants.pages.forms import PageForm, sent
from tenants.pages.sent_forms import give_an_address, is_preview


class EditForm(PageForm):
    """All but the parameters, whose fields a `Draft` reads."""

    digest = forms.CharField(widget=forms.HiddenInput)
    checked = forms.CharField(required=False, widget=forms.HiddenInput)
    user_turn_seen = forms.IntegerField(required=False, min_value=0, widget=forms.HiddenInput)
    reason = forms.CharField(widget=forms.Textarea(attrs={"rows": 3}))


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
    typed = request.POST.dict()
    if is_preview(request) and _is_made_already(review, person, typed):
        messages.info(request, "Your edit is recorded already.")
        return redirect(review.get_absolute_url() + query_of(request, queue))
    draft = Draft(typed, stored, lens.value(stored))
    # The review's own form leads here, and brings along what was typed on either page.
    draft.is_unfinished |= typed.get("do") == "edit"
    form = EditForm(None if draft.is_unfinished else sent(request), initial=typed)
    context: dict[str, Any] = {}
    if form.is_bound:
        is_valid = form.is_valid()
        with form.showing_refusals(request):
            require_as_seen(review, form.cleaned_data.get("digest", ""))
            if not draft.open_rows and not (changes := draft.changes()):
                raise Invalid.field("parameters", "None is changed. Change one, or go back.")
            if is_valid and not draft.open_rows:
                proof = _proof(review.digest, draft.value)
                # The Enter key presses "check", so that it never approves.
                if form.cleaned_data["checked"] == proof and typed.get("do") != "check":
                    onward = next_review_url(request, queue, review)
                    decided = decide(
                        review,
                        actor=person,
                        decision=Decision.Kind.EDIT,
                        digest=form.cleaned_data["digest"],
                        reason=form.cleaned_data["reason"],
                        params=dump(draft.value),
                        user_turn_seen=form.cleaned_data["user_turn_seen"],
                    )
                    return redirect_after_decision(request, decided, onward)
                context = {"checked": proof, "changed": changes}
    status = max(form.http_status, 400 if form.is_bound and draft.open_rows else 200)
    if status == 200:
        give_an_address(request)
    view_review(review, actor=person, did="opened the form to edit")
    context |= {
        "review": review,
        "run": review.run,
        "title": headline(review, lens),
        "form": form,
        "draft": draft,
        "lost_time": lost_time(review),
        **action_grounds(review.action, person, lens, revealed=False),
        "obstacle": why_not(require_may_decide, review, person, Decision.Kind.EDIT),
        "hidden": why_not(require_visible_parameters, review, draft.value, lens, person),
        "place": QueuePosition(query_of(request, queue)),
    }
    return render(request, "desk/edit.html", context, status=status)


def _is_made_already(review: Review, person: Person, typed: Mapping[str, Any]) -> bool:
    """Back from an edit leads to its preview, which would now build on the edited parameters."""
    if typed.get("digest") == review.digest:
        return False
    edit = review.decisions.filter(kind=Decision.Kind.EDIT).last()
    if edit is None or edit.person_id != person.id:
        return False
    return edit.reason.split() == typed.get("reason", "").split()


def _proof(digest: str, edited: Value) -> str:
    """An HMAC of the edit, which ties the approval to the change that the person was shown."""
    return salted_hmac("edit", digest.encode() + dump(edited), algorithm="sha256").hexdigest()
