"""Apply a tenant's policy, and change it or the four-eyes setting with a second person."""

from collections.abc import Callable

from audit.columns import columns
from audit.recording import record
from audit.refusals import Refusal
from audit.transactions import service
from checkpoints.content.parsing.values import dump
from checkpoints.events import Event
from checkpoints.jobs.services.jobs import end_job, lock_job, start_job
from checkpoints.models import Job, Policy
from checkpoints.policy.queries import current_policy
from checkpoints.policy.services.teams import require_known_teams
from checkpoints.policy.services.validation import checked_rules, require_known_agents
from tenants import text
from tenants.access import Caller, Right, require
from tenants.models import Person, Tenant
from tenants.services.admin_guards import lock_tenant


@service
def propose_policy(
    tenant: Tenant, *, actor: Caller, rules: bytes, reason: str = "", based_on: int | None = None
) -> Job:
    """`based_on` is the version that the admin means to replace."""
    require(actor, Right.ADMINISTER, tenant.id)
    job = propose_change(tenant, Job.Kind.POLICY, checked_rules(rules), actor, reason)
    require_known_agents(tenant, job.request)
    # Only now is the tenant locked, with no earlier proposal left that could still be approved.
    require_known_teams(tenant, job.request)
    if based_on is not None:
        _refuse_if_overtaken(job, based_on)
    return job


def _refuse_if_overtaken(job: Job, based_on: int) -> None:
    if (version := current_policy(job.tenant).version) != based_on:
        detail = f"Version {version} is in force now. Compare your draft with it first."
        raise Refusal("policy_changed", detail, version=version)
    if job.tenant.jobs.filter(kind=job.kind, status__in=Job.ACTIVE).exclude(id=job.id).exists():
        detail = "Another change is coming into force. Compare your draft with it in a moment."
        raise Refusal("policy_changed", detail, version=version)


@service
def propose_four_eyes(tenant: Tenant, *, actor: Caller, on: bool, reason: str = "") -> Job:
    require(actor, Right.ADMINISTER, tenant.id)
    return propose_change(tenant, Job.Kind.FOUR_EYES, dump(on), actor, reason)


def propose_change(
    tenant: Tenant, kind: Job.Kind, request: bytes, actor: Caller, reason: str
) -> Job:
    """A proposal replaces the one before, so that no stale draft can undo a newer one."""
    assert isinstance(actor, Person)
    tenant = lock_tenant(tenant)
    waiting = tenant.jobs.filter(kind=kind, status=Job.Status.AWAITING_APPROVAL)
    for earlier in waiting.select_for_update(no_key=True):
        end_job(earlier, Job.Status.CANCELLED, actor=actor, error="A newer proposal replaced it.")
    job = Job(tenant=tenant, kind=kind, asked_by=actor)
    job.request, job.reason = request, text.prose("reason", reason)
    return start_job(job, awaits_approval=tenant.four_eyes)


@service
def do_change_job(job: Job, put_in_force: Callable[[Tenant, Job], None]) -> None:
    """Put approved changes in force in the order asked, however their messages arrive."""
    tenant = lock_tenant(job.tenant)
    due = tenant.jobs.filter(kind=job.kind, status__in=Job.ACTIVE, created_at__lte=job.created_at)
    for change in [lock_job(each) for each in due.order_by("created_at")]:
        if not change.is_active:
            continue
        put_in_force(tenant, change)
        end_job(change, Job.Status.DONE)


def add_policy_version(tenant: Tenant, job: Job) -> None:
    before = current_policy(tenant)
    policy = Policy.objects.create(
        tenant=tenant,
        version=before.version + 1,
        rules=job.request.decode(),
        proposed_by=job.asked_by,
        approved_by=job.approved_by,
        job=job,
    )
    content = {"version": policy.version, "rules": policy.rules, "job": job.id}
    content["row"] = columns(policy, "proposed_by_id", "approved_by_id", "created_at")
    record(
        tenant.stream, Event.POLICY_CHANGED, actor=job.asked_by, subject=policy.id, content=content
    )


@service
def view_policy(tenant: Tenant, *, actor: Caller) -> Policy:
    require(actor, Right.READ_POLICY, tenant.id)
    record(actor.stream_in(tenant), Event.POLICY_READ, actor=actor)
    return current_policy(tenant)
