"""Change the policy: edit a draft, see its effect, then propose exactly what was seen."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.crypto import salted_hmac

from audit.refusals import Invalid
from checkpoints.content.parsing.values import dump
from checkpoints.models import Job
from checkpoints.policy.pages.rule_forms import (
    Draft,
    draft_of,
    new_draft,
    place_errors,
    rows_after_edit,
)
from checkpoints.policy.queries import open_changes, rules_of
from checkpoints.policy.rule_sentences import rule_changes
from checkpoints.policy.rules import load_rules
from checkpoints.policy.services import policy
from checkpoints.policy.services.validation import checked_rules
from tenants.access import Right
from tenants.models import Tenant
from tenants.pages.current import current_tenant, signed_in
from tenants.pages.errors import record_refusal
from tenants.pages.forms import PageForm, form_page, prose_field


def _version() -> forms.IntegerField:
    return forms.IntegerField(min_value=0, max_value=10**9, widget=forms.HiddenInput)


class ProposalForm(PageForm):
    started_from = _version()
    # The newest version that the admin knows of.
    seen = _version()
    reason = prose_field(
        required=False,
        help_text="It goes on the record under your name, and stays with the version.",
    )


@form_page
def policy_draft_page(request: HttpRequest) -> HttpResponse:
    tenant = current_tenant(request, Right.ADMINISTER)
    in_force = policy.view_policy(tenant, actor=signed_in(request))
    context: dict[str, Any] = {
        "in_force": in_force,
        "waiting": open_changes(tenant, Job.Kind.POLICY).filter(approved_by=None).first(),
    }
    if request.method != "POST":
        form = ProposalForm({"started_from": in_force.version, "seen": in_force.version})
        return _page(request, form, new_draft(load_rules(in_force.rules)), context)

    typed = request.POST.dict()
    typed["seen"] = typed.get("go_on_from") or typed.get("seen", "")
    form = ProposalForm(typed)
    form.is_valid()
    saved = rules_of(tenant, form.cleaned_data.get("started_from", 0))
    draft = draft_of(saved, data=typed)
    seen = form.cleaned_data.get("seen", in_force.version)
    if seen != in_force.version:
        context["meanwhile"] = rule_changes(rules_of(tenant, seen), load_rules(in_force.rules))
        return _page(request, form, draft, context | {"overtaken": True}, status=409)
    if typed.keys() & {"add_rule", "add_condition", "remove"}:
        return _page(request, form, draft_of(saved, initial=rows_after_edit(draft, typed)), context)
    rules = _checked(request, form, draft)
    if rules is None or form.errors:
        return _page(request, form, draft, context | {"faulty": rules is None}, status=400)

    changes = rule_changes(load_rules(in_force.rules), load_rules(rules))
    # Keyed, since a plain hash would give away a masked value in a rule.
    previewed = salted_hmac("policy draft", rules, algorithm="sha256").hexdigest()
    if changes and typed.get("propose") == previewed:
        with form.showing_refusals(request):
            reason, person = form.cleaned_data["reason"], signed_in(request)
            job = policy.propose_policy(
                tenant, actor=person, rules=rules, reason=reason, based_on=seen
            )
            return redirect(job)
    context |= {"previewed": previewed, "changes": changes}
    context["edited_since"] = typed.get("propose", previewed) != previewed
    return _page(request, form, draft, context | effect_of(request, tenant, rules))


def effect_of(request: HttpRequest, tenant: Tenant, rules: bytes) -> dict[str, Any]:
    """The context of `policy/effect.html`."""
    effect = policy.preview_policy(tenant, actor=signed_in(request), rules=rules)
    return {
        "effect": effect,
        "days": policy.PREVIEW_DAYS,
        "moves": sorted((*move, n) for move, n in effect.moves.items() if move[0] != move[1]),
        "by_rule": [(rule.name, effect.by_rule[rule.name]) for rule in load_rules(rules)],
        "without_rule": effect.by_rule[""],
    }


def _checked(request: HttpRequest, form: ProposalForm, draft: Draft) -> bytes | None:
    if not draft.is_valid():
        return None
    try:
        return checked_rules(dump(draft.cleaned_data))
    except Invalid as invalid:
        record_refusal(request, invalid)
        for message in place_errors(draft, invalid.errors):
            form.add_error(None, message)
        return None


def _page(
    request: HttpRequest, form: ProposalForm, draft: Draft, context: dict[str, Any], status: int = 0
) -> HttpResponse:
    context = {"form": form, "draft": draft, **context}
    return render(request, "policy/draft.html", context, status=status or form.http_status)
