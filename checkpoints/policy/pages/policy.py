"""The Policy page: the rules in force, and every version before them."""

from collections.abc import Iterator

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from audit.refusals import NotFound
from checkpoints.models import Job, PolicyDraft
from checkpoints.policy.queries import Version, open_changes, proposal_of, versions
from checkpoints.policy.rule_sentences import rule_sentence
from checkpoints.policy.rules import Rule
from checkpoints.policy.services.policy import view_policy
from checkpoints.web.pages.csv_files import csv_response
from checkpoints.web.pages.paging import slice_of, wants_csv
from checkpoints.web.pages.parts import whole_number
from tenants.access import Right
from tenants.pages.current import current_tenant, signed_in

VERSIONS_ON_A_PAGE = 10


@require_safe
def policy_page(request: HttpRequest) -> HttpResponse:
    """`?version=` shows an earlier one in full."""
    tenant = current_tenant(request, Right.READ_POLICY)
    newest = view_policy(tenant, actor=signed_in(request)).version
    wanted = whole_number(request, "version")
    number = newest if wanted is None else wanted
    if number > newest:
        raise NotFound("version of the policy")
    version = next(iter(versions(tenant, number, number)), None)
    rules = version.rules if version else []
    if wants_csv(request):
        header = ("Version", "Rule", "Action", "Approvals", "Deadline in minutes", "In words")
        rows = (
            (number, each.name, each.action, _needs(each), each.deadline_minutes, words)
            for each, words in zip(rules, map(rule_sentence, rules), strict=True)
        )
        return csv_response(f"policy-{number}", header, rows)
    page = slice_of(request, range(newest, 0, -1), VERSIONS_ON_A_PAGE)
    drafts = PolicyDraft.objects.visible_to(signed_in(request)).filter(tenant=tenant)
    context = {
        "number": number,
        "in_force": number == newest,
        "newest": newest,
        "version": version,
        "rules": rules,
        "page": page,
        "history": versions(tenant, page.rows[-1], page.rows[0]) if page.rows else [],
        "proposals": [(job, proposal_of(job)) for job in open_changes(tenant, Job.Kind.POLICY)],
        "drafts": drafts.exclude(handed_over_at=None).select_related("author", "tenant__stream"),
    }
    return render(request, "policy/policy.html", context)


@require_safe
def policy_history(request: HttpRequest) -> HttpResponse:
    tenant = current_tenant(request, Right.READ_POLICY)
    newest = view_policy(tenant, actor=signed_in(request)).version
    header = ("Version", "In force from", "Proposed by", "Approved by", "Reason")
    rows = (row for version in versions(tenant, 1, newest) for row in _changes(version))
    return csv_response("policy-history", (*header, "Rule", "Before", "After"), rows)


def _needs(rule: Rule) -> int | str:
    return "Denied" if rule.deny else rule.approvals


def _changes(version: Version) -> Iterator[tuple[object, ...]]:
    policy = version.policy
    reason = policy.job.reason if policy.job else ""
    facts = (policy.version, policy.created_at, policy.proposed_by, policy.approved_by, reason)
    if not version.changes:
        yield (*facts, "", "", "")
    for change in version.changes:
        sides = (rule and rule_sentence(rule) for rule in (change.before, change.after))
        yield (*facts, change.name, *sides)
