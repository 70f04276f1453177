"""The Action page: what was asked, approved, picked up and done, and what is still unknown."""

from typing import Any, cast
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_safe

from audit.refusals import Invalid, NotFound
from checkpoints.events import Event
from checkpoints.models import Action
from checkpoints.pages import review_facts as facts
from checkpoints.pages.deciding import posted_decision
from checkpoints.pages.parts import finding_the_part, is_swap, wanted_part
from checkpoints.pages.queue_filters import chosen_queue, place_in, query_of
from checkpoints.pages.queue_rows import headline
from checkpoints.pages.revealing import is_revealed
from checkpoints.queries.finding import find_action, reviews_for
from checkpoints.queries.review import last_entry
from checkpoints.reading.document import document
from checkpoints.reading.lens import Lens
from checkpoints.reading.values import Value, load
from checkpoints.services.finishing import wake_run
from checkpoints.services.results import dismiss_dispute, report_result
from checkpoints.services.viewing import view_action
from tenants.models import Person
from tenants.pages.current import signed_in, switch_to
from tenants.pages.forms import PageForm

_STEPS = ("happened", "did_not", "dismiss", "wake")
_MOST_ATTEMPTS = 10


class OutcomeForm(PageForm):
    do = forms.ChoiceField(choices=[(step, step) for step in _STEPS], widget=forms.HiddenInput)
    reason = forms.CharField(
        label="What you checked", required=False, widget=forms.Textarea(attrs={"rows": 3})
    )


@require_http_methods(["GET", "HEAD", "POST"])
def action_page(request: HttpRequest, action_id: UUID) -> HttpResponse:
    person = signed_in(request)
    action = find_action(person, action_id)
    queue = chosen_queue(request, switch_to(request, action.run.tenant_id))
    form = OutcomeForm(posted_decision(request, action.run))
    if form.is_valid():
        with form.showing_refusals(request):
            messages.success(request, _carry_out(action, person, **form.cleaned_data))
            return redirect(action.get_absolute_url() + query_of(request, queue))
        action = find_action(person, action_id)
    context = _shown(request, action) | {"form": form, "place": place_in(request, queue, action.id)}
    return render(request, "desk/action.html", context, status=form.http_status)


@require_safe
def action_part(request: HttpRequest, action_id: UUID) -> HttpResponse:
    """The rest of long parameters or of a long result."""
    action = find_action(signed_in(request), action_id)
    switch_to(request, action.run.tenant_id)
    parts = {"parameters": load(action.params), **_results(action)}
    if (part := request.GET.get("of", "parameters")) not in parts:
        raise NotFound("part")
    context, lens = _opened(request, action)
    with finding_the_part():
        shown, is_params = lens.value(parts[part]), part == "parameters"
        node = document(shown, *wanted_part(request), reveal=True, every_field=is_params)
    context |= {
        "node": node,
        "more_url": facts.part_url(action, part),
        "part": part.replace("-", " "),
    }
    template = "states/node.html" if is_swap(request) else "desk/action_part.html"
    return render(request, template, context)


def _carry_out(action: Action, person: Person, do: str, reason: str) -> str:
    if do == "wake":
        wake_run(action.run, actor=person)
        return "The run is ready. The next worker picks the action up."
    if not reason:
        raise Invalid.field("reason", "Say where you looked, and what you found.")
    if do == "dismiss":
        dismiss_dispute(action, actor=person, reason=reason)
        return "Both results stay on the record, and the first one stands."
    if do == "happened":
        report_result(action, actor=person, ok=True, reason=reason)
        return "You recorded that it happened. It is not released again."
    error = "A reviewer recorded that this action did not happen."
    report_result(action, actor=person, ok=False, error=error, reason=reason)
    return "You recorded that it did not happen. The agent may ask for it again."


def _opened(request: HttpRequest, action: Action) -> tuple[dict[str, Any], Lens]:
    view_action(action, actor=signed_in(request))
    revealed = is_revealed(request, action.run, "an action", action.id)
    masked = Lens(*facts.action_documents(action), action.summary, action.error)
    title = headline(action, masked)
    context = {"action": action, "run": action.run, "revealed": revealed, "title": title}
    return context, Lens(revealed=True) if revealed else masked


def _results(action: Action) -> dict[str, Value]:
    """What was reported, a result or an error: first, and a second time if that differed."""
    results: dict[str, Value] = {}
    if action.reported_at:
        results["result"] = load(action.result) if action.result else action.error
    if other := _other_report(action):
        results["second-result"] = other["result" if other["ok"] else "error"]
    return results


def _other_report(action: Action) -> dict[str, Value]:
    return cast(dict[str, Value], load(action.other_report or b"{}"))


def _shown(request: HttpRequest, action: Action) -> dict[str, Any]:
    context, lens = _opened(request, action)
    review = reviews_for(signed_in(request)).filter(action=action).first()
    happened = {"result": bool(action.result), "second-result": _other_report(action).get("ok")}
    results = {
        part.replace("-", "_"): {
            "happened": happened[part],
            "document": document(lens.value(value), reveal=True) if value is not None else None,
            "more_url": facts.part_url(action, part),
            "has_masks": lens.value(value) != value,
        }
        for part, value in _results(action).items()
    }
    entries = {
        "report": last_entry(action, Event.ACTION_DONE, Event.ACTION_FAILED),
        "dispute": last_entry(action, Event.ACTION_DISPUTED),
        "dismissal": last_entry(action, Event.DISPUTE_DISMISSED),
    }
    attempts = action.run.actions.filter(key=action.key).exclude(id=action.id)
    revealed = context["revealed"]
    return {
        **context,
        **results,
        **facts.grounds(action, lens),
        **{
            name: {
                "who": entry.actor_name,
                "at": entry.at,
                "reason": lens.text(entry.content.get("reason", "")),
            }
            for name, entry in entries.items()
            if entry
        },
        "stored": facts.stored_action(action, lens),
        "key": lens.text(action.key),
        "review": review,
        "decisions": facts.decisions_of(review, lens, revealed=revealed) if review else [],
        "attempts": attempts.order_by("-attempt")[:_MOST_ATTEMPTS],
    }
