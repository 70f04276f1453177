"""The Action page: what was asked, approved, picked up and done, and what is still unknown."""

from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.crypto import salted_hmac
from django.views.decorators.http import require_http_methods, require_safe

from audit.refusals import Invalid, NotFound, Refusal
from checkpoints.content.display.document import document
from checkpoints.content.editing.draft import Draft
from checkpoints.content.masking.lens import REVEALED, Lens
from checkpoints.content.parsing.values import Value, dump, load
from checkpoints.control.services.finish import wake_run
from checkpoints.desk.pages import review_facts as facts
from checkpoints.desk.pages.grounds_facts import action_grounds
from checkpoints.desk.pages.past_facts import statement_line
from checkpoints.desk.pages.quality_check import MarkForm, check_facts, mark_and_go_on
from checkpoints.desk.pages.queue_filters import chosen_queue, query_of, queue_position_of
from checkpoints.desk.pages.queue_rows import headline
from checkpoints.events import Event
from checkpoints.gate.queries.outcome_reports import (
    Report,
    other_report,
    recorded_report,
    statements_on,
)
from checkpoints.gate.queries.review import action_lens
from checkpoints.gate.services.results import report_result, settle_dispute
from checkpoints.gate.services.viewing import view_action
from checkpoints.models import Action
from checkpoints.runs.pages.reveal import is_revealed
from checkpoints.visibility.lookups import find_action, reviews_for
from checkpoints.visibility.masking import shown_idempotency_key
from checkpoints.web.pages.parts import is_htmx, part_or_404, requested_part
from tenants.access import Right
from tenants.models import Person
from tenants.pages.current import posted_with, signed_in, switch_to
from tenants.pages.forms import PageForm
from tenants.pages.sent_forms import give_an_address

_STEPS = ("happened", "did_not", "give_result", "first", "second", "wake")
_MOST_ATTEMPTS = 10
_MOST_STATEMENTS = 50


class OutcomeForm(PageForm):
    do = forms.ChoiceField(choices=[(step, step) for step in _STEPS], widget=forms.HiddenInput)
    reason = forms.CharField(
        label="What you checked", required=False, widget=forms.Textarea(attrs={"rows": 3})
    )
    # Ties "the first" and "the second" to the two that the page showed.
    reports = forms.CharField(required=False, widget=forms.HiddenInput)


@require_http_methods(["GET", "HEAD", "POST"])
def action_page(request: HttpRequest, action_id: UUID) -> HttpResponse:
    person = signed_in(request)
    action = find_action(person, action_id)
    queue = chosen_queue(request, switch_to(request, action.run.tenant_id))
    is_mark = "mark" in request.POST
    right = Right.CHECK_QUALITY if is_mark else Right.DECIDE
    posted = posted_with(request, right, action.run.tenant_id, action.stream)
    draft = Draft(request.POST.dict(), name="result")
    if draft.is_unfinished:
        give_an_address(request)
    is_sent = not (is_mark or draft.is_unfinished)
    form = OutcomeForm(posted if is_sent else None, initial=request.POST.dict())
    mark_form = MarkForm(posted if is_mark else None, auto_id="mark-%s")
    if mark_form.is_valid():
        with mark_form.showing_refusals(request):
            return mark_and_go_on(request, queue, action, **mark_form.cleaned_data)
    if form.is_valid():
        with form.showing_refusals(request):
            if draft.open_rows:
                raise Invalid.field("result", "Nothing is recorded yet. Look at it again below.")
            said = _carry_out(action, person, result=dump(draft.value), **form.cleaned_data)
            messages.success(request, said)
            return redirect(action.get_absolute_url() + query_of(request, queue))
        action = find_action(person, action_id)
    context = _shown(request, action) | {
        **check_facts(action),
        "form": form,
        "draft": draft,
        "mark_form": mark_form,
        "place": queue_position_of(request, queue, action.id),
    }
    status = (mark_form if is_mark else form).http_status
    return render(request, "desk/action.html", context, status=status)


@require_safe
def action_part(request: HttpRequest, action_id: UUID) -> HttpResponse:
    """The rest of long parameters or of a long result."""
    action = find_action(signed_in(request), action_id)
    switch_to(request, action.run.tenant_id)
    parts = {"parameters": load(action.params), **_results(action)}
    if (part := request.GET.get("of", "parameters")) not in parts:
        raise NotFound("part")
    context, lens = _opened(request, action, "read more of")
    with part_or_404():
        shown, is_params = lens.value(parts[part]), part == "parameters"
        node = document(shown, *requested_part(request), reveal=True, every_field=is_params)
    context |= {
        "node": node,
        "more_url": facts.part_url(action, part),
        "part": part.replace("-", " "),
    }
    template = "content/node.html" if is_htmx(request) else "desk/action_part.html"
    return render(request, template, context)


def _carry_out(
    action: Action, person: Person, do: str, reason: str, result: bytes, reports: str
) -> str:
    if do == "wake":
        wake_run(action.run, actor=person)
        return "The run is ready. The next worker picks the action up."
    if not reason:
        raise Invalid.field("reason", "Say where you looked, and what you found.")
    if do == "give_result" and result == b"null":
        raise Invalid.field("result", "Type the result that the agent should get.")
    if do in ("first", "second"):
        chosen = _reports(action).get("result" if do == "first" else "second-result")
        if chosen is None or reports != _fingerprint(action):
            detail = "The reports changed after you opened this page. Look at them again."
            raise Refusal("review_changed", detail, stream=action.stream)
        ok, result = chosen.ok, chosen.result if result == b"null" else result
    else:
        ok = do != "did_not"
    if not ok and result != b"null":
        raise Invalid.field("result", "What did not happen has no result. Clear this first.")
    record = settle_dispute if do in ("first", "second") else report_result
    now = record(action, actor=person, ok=ok, result=result, reason=reason)
    if result not in (b"null", now.result):
        return "Your words are on the record. The agent had reported a result, which stands."
    if ok:
        return "You recorded that it happened. It is not released again."
    return "You recorded that it did not happen. The agent may ask for it again."


def _opened(request: HttpRequest, action: Action, did: str = "") -> tuple[dict[str, Any], Lens]:
    view_action(action, actor=signed_in(request), did=did)
    revealed = is_revealed(request, action.run, "an action", action.id)
    masked = action_lens(action)
    title = headline(action, masked)
    context = {"action": action, "run": action.run, "revealed": revealed, "title": title}
    return context, REVEALED if revealed else masked


def _reports(action: Action) -> dict[str, Report]:
    """The recorded report and the one that contradicts it, keyed by their names in URLs."""
    reports = {"result": recorded_report(action), "second-result": other_report(action)}
    return {part: report for part, report in reports.items() if report}


def _results(action: Action) -> dict[str, Value]:
    return {
        part: load(report.result) if report.ok else report.error
        for part, report in _reports(action).items()
    }


def _fingerprint(action: Action) -> str:
    said = "".join(report.as_text() for report in _reports(action).values())
    return salted_hmac("reports", f"{action.id}{said}", algorithm="sha256").hexdigest()


def _shown(request: HttpRequest, action: Action) -> dict[str, Any]:
    context, lens = _opened(request, action)
    context["idempotency_key"] = shown_idempotency_key(action, lens.masker)
    review = reviews_for(signed_in(request)).filter(action=action).first()
    attempts = action.run.actions.filter(idempotency_key=action.idempotency_key)
    revealed = context["revealed"]
    grounds = action_grounds(action, signed_in(request), lens, revealed=revealed)
    return {
        **context,
        **_outcome(action, lens),
        **facts.rule_facts(action, lens, signed_in(request)),
        **grounds,
        "claimed_at": action.run.checkpoints.filter(seq=grounds["claim_seq"]).first(),
        "key": lens.text(action.key),
        "review": review,
        "decisions": facts.decisions_of(review, lens, revealed=revealed) if review else [],
        "attempts": attempts.exclude(id=action.id).order_by("-attempt")[:_MOST_ATTEMPTS],
    }


def _outcome(action: Action, lens: Lens) -> dict[str, Any]:
    reports, statements = _reports(action), statements_on(action)
    if not statements:
        return {}
    standing = [each for each in statements if each.took_effect][-1]
    disputes = [each for each in statements if each.event == Event.ACTION_DISPUTED]
    sources = {"result": standing, "second-result": disputes[-1] if disputes else standing}
    results = {
        part.replace("-", "_"): {
            "happened": reports[part].ok,
            "source": statement_line(sources[part], lens),
            "document": document(lens.value(value), reveal=True) if value is not None else None,
            "more_url": facts.part_url(action, part),
            "has_masks": lens.value(value) != value,
        }
        for part, value in _results(action).items()
    }
    others = [each for each in statements if all(each is not sources[part] for part in reports)]
    is_open = standing.by_person or not reports["result"].has_result
    return {
        **results,
        "reports": _fingerprint(action),
        "statements": [statement_line(each, lens) for each in others[-_MOST_STATEMENTS:]],
        "earlier_statements": max(len(others) - _MOST_STATEMENTS, 0),
        "takes_result": action.status == Action.Status.DONE and is_open,
    }
