"""Change the policy: keep a draft, see its effect, then propose exactly what was seen."""

from collections import defaultdict
from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from audit.refusals import Invalid, find_one
from checkpoints.models import Job, PolicyDraft
from checkpoints.policy.pages.effect import effect_context
from checkpoints.policy.pages.typed_forms import as_shown
from checkpoints.policy.queries import open_changes, open_proposal, rules_of
from checkpoints.policy.rule_sentences import rule_changes
from checkpoints.policy.rules import load_rules, read_rule
from checkpoints.policy.services import drafts
from checkpoints.policy.services.policy import view_policy
from checkpoints.visibility.masking import masked
from tenants.access import Right
from tenants.models import Person, Tenant
from tenants.pages.current import current_tenant, signed_in, switch_to
from tenants.pages.editing import EditingForm, Stored
from tenants.pages.forms import PageForm, form_page, prose_field, redirect_saying, sent


class ProposalForm(EditingForm):
    what = "draft or the policy"
    reason = prose_field(required=False, help_text="It goes on the record under your name.")


def draft_url(tenant: Tenant) -> str:
    return f"{reverse('policy_draft')}?tenant={tenant.slug}"


@form_page
def policy_draft_page(request: HttpRequest) -> HttpResponse:
    tenant, person = current_tenant(request, Right.DRAFT_POLICY), signed_in(request)
    draft = drafts.own_draft(tenant, actor=person)
    base, own = drafts.base_rules(draft), drafts.rules_by_key(draft.rules)
    form = PageForm(sent(request))
    if form.is_valid():
        with form.showing_refusals(request):
            return _change(request, tenant, base)
    unsaved = drafts.unsaved_forms(draft)
    rows = [
        {
            "key": key,
            "rule": read_rule(rule),
            "change": _change_to(base.get(key), own.get(key)),
            "is_unsaved": key in unsaved,
        }
        for key, rule in (base | own).items()
    ]
    context = _comparison(request, draft) | {"form": form, "rows": rows}
    context["has_unsaved_rule"] = drafts.NEW in unsaved
    return render(request, "policy/editor/draft.html", context, status=form.http_status)


@form_page
def draft_preview_page(request: HttpRequest, draft_id: UUID) -> HttpResponse:
    person = signed_in(request)
    draft = PolicyDraft.objects.visible_to(person).filter(id=draft_id).first()
    if draft is None:
        # Going back after proposing leads here.
        proposed = Job.objects.visible_to(person).filter(draft=draft_id)
        return redirect(find_one(proposed, "draft"))
    tenant = switch_to(request, draft.tenant_id)
    form = ProposalForm(sent(request), lambda: _stored(person, draft_id), tenant, draft)
    form.initial["reason"] = masked(draft.reason)
    if request.POST.get("do") == "return":
        drafts.return_draft(draft, actor=person)
        back = f"{reverse('policy')}?tenant={tenant.slug}"
        return redirect_saying(request, "The draft is back with its author.", back)
    if form.is_valid():
        with form.showing_refusals(request):
            if request.POST.get("do") == "propose":
                propose = form.if_unchanged(drafts.propose_draft)
                return redirect(propose(draft, actor=person, **form.cleaned_data))
            form.if_unchanged(drafts.hand_over_draft)(draft, actor=person, **form.cleaned_data)
            return redirect(draft)
    # Read after the form's basis, so that the page never shows an older draft than it would send.
    draft = _find(person, draft_id)
    context = _comparison(request, draft) | {"form": form}
    context["is_own"] = draft.author_id == person.id
    try:
        drafts.check_rules(tenant, draft.rules)
    except Invalid as invalid:
        context["faults"] = _faults(draft, invalid)
    else:
        if context["changes"] and "meanwhile" not in context:
            context |= effect_context(request, tenant, draft.rules)
    return render(request, "policy/editor/preview.html", context, status=form.http_status)


def _find(person: Person, draft_id: UUID) -> PolicyDraft:
    return find_one(PolicyDraft.objects.visible_to(person).filter(id=draft_id), "draft")


def _stored(person: Person, draft_id: UUID) -> Stored:
    draft = _find(person, draft_id)
    # Two names may look alike once they are masked, so a label can stand for several rules.
    rules: dict[str, dict[str, str]] = defaultdict(dict)
    for rule in drafts.rules_by_key(draft.rules).values():
        rules[f"The rule “{as_shown(rule['name'])}”"][drafts.digest_of(rule)] = ""
    return {
        **rules,
        "The version that it changes": {draft.based_on: str(draft.based_on)},
        **open_proposal(draft.tenant, Job.Kind.POLICY),
    }


def _change(request: HttpRequest, tenant: Tenant, base: dict[str, Any]) -> HttpResponse:
    person, asked = signed_in(request), request.POST
    if "remove" in asked:
        drafts.put_rule(tenant, actor=person, key=asked["remove"], rule=None)
    elif "undo" in asked:
        drafts.put_rule(tenant, actor=person, key=asked["undo"], rule=base.get(asked["undo"]))
    elif asked.get("do") == "rebase":
        drafts.rebase_draft(tenant, actor=person)
    elif asked.get("do") == "discard":
        drafts.discard_draft(tenant, actor=person)
    # In a long list, the page and the keyboard's focus return to the rule that was changed.
    key = asked.get("remove") or asked.get("undo")
    return redirect(draft_url(tenant) + (f"#rule-{key}" if key in base else ""))


def _change_to(before: Any, after: Any) -> str:
    if before is None or after is None:
        return "added" if after else "removed"
    return "changed" if read_rule(before) != read_rule(after) else ""


def _comparison(request: HttpRequest, draft: PolicyDraft) -> dict[str, Any]:
    tenant = draft.tenant
    in_force, base = view_policy(tenant, actor=signed_in(request)), rules_of(tenant, draft.based_on)
    context = {
        "draft": draft,
        "in_force": in_force,
        "changes": rule_changes(base, load_rules(draft.rules)),
        "waiting": open_changes(tenant, Job.Kind.POLICY).filter(approved_by=None).first(),
    }
    if draft.based_on != in_force.version:
        context["meanwhile"] = rule_changes(base, load_rules(in_force.rules))
        context["is_overtaken"] = True
    return context


def _faults(draft: PolicyDraft, invalid: Invalid) -> list[tuple[str, str]]:
    """Each with its rule's name. It was stored before today's checks, or its team has gone."""
    names = {f"rules[{n}]": rule.name for n, rule in enumerate(load_rules(draft.rules))}
    return [
        (names.get(place.partition(".")[0], ""), " ".join(messages))
        for place, messages in invalid.errors.items()
    ]
