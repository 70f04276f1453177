"""A policy's versions, and what a proposal changes."""

from dataclasses import dataclass
from uuid import UUID

from django.db.models import QuerySet

from audit.refusals import NotFound
from checkpoints.models import Action, Job, Policy, Run
from checkpoints.policy.rule_sentences import RuleChange, rule_changes
from checkpoints.policy.rules import Rule, load_rules
from tenants.models import Tenant


@dataclass(frozen=True)
class Version:
    policy: Policy
    rules: list[Rule]
    changes: list[RuleChange]


@dataclass(frozen=True)
class Proposal:
    # The version that it replaced, or would replace.
    base: int
    before: list[Rule]
    after: list[Rule]
    changes: list[RuleChange]
    # Whether `base` came into force after the proposal was made.
    overtaken: bool


def current_policy(tenant: Tenant) -> Policy:
    """Before the first version, an unsaved version 0 with no rules: everything needs a person."""
    latest = tenant.policies.order_by("-version").first()
    return latest or Policy(tenant=tenant, version=0, rules="[]", created_at=tenant.created_at)


def versions(tenant: Tenant, oldest: int, newest: int) -> list[Version]:
    """Newest first."""
    rows = tenant.policies.filter(version__range=(oldest - 1, newest)).order_by("-version")
    found = list(rows.select_related("proposed_by", "approved_by", "job__tenant__stream"))
    rules = {policy.version: load_rules(policy.rules) for policy in found}
    return [
        Version(
            policy,
            rules[policy.version],
            rule_changes(rules.get(policy.version - 1, []), rules[policy.version]),
        )
        for policy in found
        if policy.version >= oldest
    ]


def rules_of(tenant: Tenant, version: int) -> list[Rule]:
    """Version 0, before the first, has none."""
    policy = tenant.policies.filter(version=version).first()
    if version and not policy:
        raise NotFound("version of the policy")
    return load_rules(policy.rules) if policy else []


def open_changes(tenant: Tenant, kind: Job.Kind) -> QuerySet[Job]:
    jobs = tenant.jobs.filter(kind=kind, status__in=[Job.Status.AWAITING_APPROVAL, *Job.ACTIVE])
    return jobs.select_related("asked_by").order_by("created_at")


def open_proposal(tenant: Tenant, kind: Job.Kind) -> dict[str, dict[UUID, str]]:
    """Part of what a form that proposes rests on, since a new proposal replaces or follows it."""
    jobs = open_changes(tenant, kind)
    return {"The open proposal": {job.id: f"one by {job.asked_by.username}" for job in jobs}}


def unrestricted_actions(tenant: Tenant) -> QuerySet[Action]:
    """What every reader may see, without forks, which only rehearse."""
    actions = Action.objects.filter(tenant=tenant, run__restricted=False, run__origin=None)
    return actions.exclude(run__status=Run.Status.ERASED)


def proposal_of(job: Job) -> Proposal:
    earlier = job.tenant.policies.order_by("-version")
    if made := earlier.filter(job=job).first():
        base = earlier.filter(version__lt=made.version).first()
    elif job.ended_at:
        base = earlier.filter(created_at__lte=job.created_at).first()
    else:
        base = current_policy(job.tenant)
    before, after = load_rules(base.rules) if base else [], load_rules(job.request)
    overtaken = base is not None and base.created_at > job.created_at
    version = base.version if base else 0
    return Proposal(version, before, after, rule_changes(before, after), overtaken)
