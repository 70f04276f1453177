"""The Review page, where a person approves, rejects or answers a request."""

from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods
from django_htmx.http import HttpResponseClientRefresh

from audit.refusals import NotFound, why_not
from checkpoints.content.editing.draft import touched_fields
from checkpoints.content.masking.lens import REVEALED
from checkpoints.content.parsing.values import load
from checkpoints.control.services.rollback import picked_up_since
from checkpoints.desk.pages import review_facts as facts
from checkpoints.desk.pages.deciding import next_review_url, redirect_after_decision
from checkpoints.desk.pages.grounds_facts import action_grounds, resume_grounds
from checkpoints.desk.pages.queue_filters import chosen_queue, query_of, queue_position_of
from checkpoints.desk.pages.queue_rows import headline, review_status
from checkpoints.desk.pages.routing_facts import routing_facts
from checkpoints.desk.queries import Queue
from checkpoints.events import Event
from checkpoints.gate.queries.review import (
    action_lens,
    earlier_decisions,
    last_entry,
    lost_time,
    review_lens,
    saved_since,
    states_of,
    step_of,
)
from checkpoints.gate.services.assignments import assign_review
from checkpoints.gate.services.deciders import require_may_decide
from checkpoints.gate.services.decisions import decide
from checkpoints.gate.services.hidden_parameters import require_visible_parameters
from checkpoints.gate.services.reviews import withdraw_review
from checkpoints.gate.services.viewing import view_review
from checkpoints.models import Decision, Review
from checkpoints.runs.pages.reveal import is_revealed
from checkpoints.runs.queries.steps import comparison_url
from checkpoints.runs.services.viewing import view_checkpoint, view_comparison
from checkpoints.visibility.lookups import find_review
from checkpoints.web.pages.parts import is_htmx
from tenants.access import Right
from tenants.models import Person
from tenants.pages.current import posted_with, signed_in, switch_to
from tenants.pages.forms import PageForm
from tenants.pages.sent_forms import give_an_address

_STEPS = ("approve", "reject", "respond", "take", "return", "withdraw", "back")
_MOST_ACTIONS = 20


class DecisionForm(PageForm):
    do = forms.ChoiceField(choices=[(step, step) for step in _STEPS], widget=forms.HiddenInput)
    digest = forms.CharField(widget=forms.HiddenInput)
    decisions_seen = forms.IntegerField(required=False, min_value=0, widget=forms.HiddenInput)
    user_turn_seen = forms.IntegerField(required=False, min_value=0, widget=forms.HiddenInput)
    assignee_seen = forms.CharField(required=False, widget=forms.HiddenInput)
    answer = forms.CharField(
        label="Your answer", required=False, widget=forms.Textarea(attrs={"rows": 3})
    )
    reason = forms.CharField(required=False, widget=forms.Textarea(attrs={"rows": 2}))


@require_http_methods(["GET", "HEAD", "POST"])
def review_page(request: HttpRequest, review_id: UUID) -> HttpResponse:
    person = signed_in(request)
    review = find_review(person, review_id)
    queue = chosen_queue(request, switch_to(request, review.run.tenant_id))
    if is_htmx(request) and "changes" in request.GET:
        return _changes(request, review, person)
    if is_htmx(request) and request.method != "POST":
        # The page polls only while a rollback keeps it from being decided.
        waits = review.run.rollbacks.unfinished().exists()
        return HttpResponse(status=204) if waits else HttpResponseClientRefresh()
    form = DecisionForm(posted_with(request, Right.DECIDE, review.run.tenant_id, review.stream))
    if form.is_valid():
        with form.showing_refusals(request):
            if response := _carry_out(request, review, queue, **form.cleaned_data):
                return response
            give_an_address(request)
        review = find_review(person, review_id)
    context = _shown(request, review, person) | {
        "form": form,
        "unsent_edits": touched_fields(request.POST.dict()),
        # Whoever may not even reject may decide nothing.
        "obstacle": why_not(require_may_decide, review, person, Decision.Kind.REJECT),
        "why_not_approve": why_not(require_may_decide, review, person),
        "place": queue_position_of(request, queue, review.id),
    }
    return render(request, "desk/review.html", context, status=form.http_status)


def _changes(request: HttpRequest, review: Review, person: Person) -> HttpResponse:
    """What the last step or the rollback changes. The page fetches it, as it takes two states."""
    step = step_of(review)
    if not (step and step.base):
        raise NotFound("earlier checkpoint")
    view_comparison(step.base, step.checkpoint, actor=person, did="was shown the changes between")
    if not (states := states_of(step)):
        return HttpResponse(status=204)
    revealed = is_revealed(request, review.run, "a comparison", step.checkpoint.id)
    lens = REVEALED if revealed else review_lens(review)
    context = {
        "words": facts.changes(*states, lens, revealed=revealed),
        "compare_url": comparison_url(step.base.id, step.checkpoint.id),
    }
    return render(request, "content/changes.html", context)


def _carry_out(
    request: HttpRequest,
    review: Review,
    queue: Queue,
    do: str,
    digest: str,
    decisions_seen: int | None,
    user_turn_seen: int | None,
    assignee_seen: str,
    answer: str,
    reason: str,
) -> HttpResponse | None:
    """Do what the form asks. Returns None to show the page again with what was typed."""
    person, here = queue.person, review.get_absolute_url() + query_of(request, queue)
    is_typed = answer or reason or touched_fields(request.POST.dict())
    if do == "back":
        return None if is_typed else redirect(here)
    if do == "withdraw":
        withdraw_review(review, actor=person)
        messages.success(request, "You withdrew this review.")
        return redirect(here)
    if do in ("take", "return"):
        assign_review(review, actor=person, take=do == "take", assignee_seen=assignee_seen)
        return None if is_typed else redirect(here)
    onward = next_review_url(request, queue, review)
    answer = answer if do == Decision.Kind.RESPOND else ""
    decided = decide(
        review,
        actor=person,
        decision=do,
        digest=digest,
        reason=reason,
        answer=answer,
        decisions_seen=decisions_seen,
        user_turn_seen=user_turn_seen,
    )
    return redirect_after_decision(request, decided, onward)


def _shown(request: HttpRequest, review: Review, person: Person) -> dict[str, Any]:
    run, action, step = review.run, review.action, step_of(review)
    view_review(review, actor=person)
    if step:
        view_checkpoint(step.checkpoint, actor=person, did="was shown, with the review,")
    revealed = is_revealed(request, run, "a review", review.id)
    masked = review_lens(review)
    lens = REVEALED if revealed else masked
    earlier = earlier_decisions(review)
    context: dict[str, Any] = {
        "review": review,
        "run": run,
        "revealed": revealed,
        "title": headline(review, masked),
        "status": review_status(review),
        "is_pending": review.status == Review.Status.PENDING,
        "summary": lens.text(review.summary),
        "question": lens.text(review.question),
        "step": step,
        "used": facts.data_used(review, step.checkpoint, lens) if step else None,
        "decisions": facts.decisions_of(review, lens, revealed=revealed),
        "earlier": [facts.earlier_decision_line(entry, lens) for entry in earlier],
        # The list of the user's other actions says as much as a bare approval does.
        "earlier_says_more": any(
            each.event != Event.REVIEW_APPROVED or each.content.get("reason") for each in earlier
        ),
        "lost_time": lost_time(review),
        **routing_facts(review, person, lens),
        "rollback_under_way": run.rollbacks.unfinished().first(),
        "saved_since": 0
        if review.rollback
        else saved_since(review, step.checkpoint if step else None),
    }
    if action:
        context |= facts.rule_facts(action, lens, person)
        context |= action_grounds(action, person, lens, revealed=revealed)
        if context["is_pending"]:
            context["hidden"] = why_not(
                require_visible_parameters, review, load(action.params), masked, person
            )
    else:
        context |= resume_grounds(review, step.checkpoint.seq if step else 0, lens)
    if review.rollback and step:
        stay_done = picked_up_since(step.checkpoint).filter(released_at__lte=review.created_at)
        context |= {
            "rollback_reason": lens.text(review.rollback.reason),
            "stay_done": [
                (each, headline(each, action_lens(each))) for each in stay_done[:_MOST_ACTIONS]
            ],
            "more_stay_done": stay_done[_MOST_ACTIONS:].count(),
        }
    if review.status == Review.Status.VOID:
        entry = last_entry(review, Event.REVIEW_VOIDED, Event.REVIEW_WITHDRAWN)
        if entry := entry or (last_entry(action, Event.ACTION_VOIDED) if action else None):
            context["decisions"].append(facts.voiding_line(entry, lens))
    return context
