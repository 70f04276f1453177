"""Change how long runs are kept, with a second person, and remove those that are due."""

from collections.abc import Mapping
from itertools import islice

from django.db.models.functions import Coalesce

from audit.columns import columns
from audit.recording import record
from audit.refusals import Invalid
from audit.transactions import service
from checkpoints.content.display.descriptions import Description
from checkpoints.jobs.services.jobs import require_as_described
from checkpoints.models import Job, Run, Tombstone
from checkpoints.policy.services.policy import propose_change
from checkpoints.runs.services.locks import lock_run_family
from records.descriptions.retention import describe_retention, retention_digest
from records.erasing.cleanup import finalize_erasures
from records.erasing.runs import erase_family
from records.erasing.streams import note_left_out
from records.events import Event
from records.models import LeftOut, Retention
from records.queries.holds import held_roots, holds_on
from records.queries.retention import (
    AgentEffect,
    Periods,
    current_retention,
    due_roots,
    effect_of,
    is_paused,
)
from tenants.access import Caller, Right, require
from tenants.models import Tenant
from tenants.services.admin_guards import lock_tenant

MOST_DAYS = 36_500
DAYS_WANTED = f"Give a whole number of days from 1 to {MOST_DAYS:,}"
# A task removes this many families and is sent again, so that other jobs get their turn.
FAMILIES_PER_TASK = 200


def checked_periods(
    tenant: Tenant, days: int | None, by_agent_name: Mapping[str, int | None]
) -> Periods:
    agents = dict(tenant.agents.values_list("name", "id"))
    if unknown := sorted(by_agent_name.keys() - agents.keys()):
        raise Invalid.field("overrides", f"There is no agent called {unknown[0][:100]} here.")
    for name, each in [("days", days), *(("overrides", each) for each in by_agent_name.values())]:
        if each is not None and not 1 <= each <= MOST_DAYS:
            raise Invalid.field(name, f"{DAYS_WANTED}, or none to keep runs for ever.")
    return Periods(days, {str(agents[name]): each for name, each in by_agent_name.items()})


@service
def view_retention(tenant: Tenant, *, actor: Caller) -> Retention | None:
    require(actor, Right.READ_POLICY, tenant.id)
    _log_reading(tenant, actor, "the retention")
    return current_retention(tenant)


def preview_retention(
    tenant: Tenant, periods: Periods, *, actor: Caller
) -> tuple[list[AgentEffect], Description]:
    """Not one transaction, since counting years of runs must not hold up their agents."""
    require(actor, Right.APPROVE_CHANGE, tenant.id)
    _log_reading(tenant, actor, "how many runs a retention would remove")
    effect = effect_of(tenant, periods)
    return effect.agents, describe_retention(tenant, periods, effect)


def _log_reading(tenant: Tenant, actor: Caller, what: str) -> None:
    record(actor.stream_in(tenant), Event.RETENTION_READ, actor=actor, content={"what": what})


@service
def propose_retention(
    tenant: Tenant, periods: Periods, *, actor: Caller, reason: str = "", digest: str = ""
) -> Job:
    require(actor, Right.ADMINISTER, tenant.id)
    require_as_described(digest, lambda: retention_digest(tenant, periods))
    return propose_change(tenant, Job.Kind.RETENTION, periods.as_request(), actor, reason)


def add_version(tenant: Tenant, job: Job) -> None:
    periods, before = Periods.from_request(job.request), current_retention(tenant)
    retention = Retention.objects.create(
        tenant=tenant,
        version=before.version + 1 if before else 1,
        days=periods.days,
        overrides=periods.overrides,
        job=job,
    )
    row = columns(retention, "days", "overrides", "job_id", "created_at")
    content = {"version": retention.version, "row": row}
    event = Event.RETENTION_CHANGED
    record(tenant.stream, event, actor=job.asked_by, subject=retention.id, content=content)


def remove_what_is_due(tenant: Tenant) -> bool:
    """Returns whether more may be due."""
    if is_paused(tenant):
        return False
    held, retention = held_roots(tenant), current_retention(tenant)
    job = retention.job if retention else None
    due = due_roots(tenant, Periods.of(retention)).values_list("id", flat=True)
    # A restricted run stays due after its readers were told, and must not fill every batch.
    told = LeftOut.objects.filter(job=job, run__tenant=tenant, run__restricted=True)
    due = due.exclude(id__in=told.values(root=Coalesce("run__origin", "run")))
    free = (run_id for run_id in due[: len(held) + FAMILIES_PER_TASK] if run_id not in held)
    roots = list(tenant.runs.filter(id__in=list(islice(free, FAMILIES_PER_TASK))))
    settled = sum(_remove(tenant, root) for root in roots)
    if settled and len(roots) == FAMILIES_PER_TASK:
        return True
    finalize_erasures(tenant)
    return False


@service
def _remove(tenant: Tenant, root: Run) -> bool:
    """The retention, the holds or the run may have changed since it was found."""
    retention = current_retention(lock_tenant(tenant))
    family = lock_run_family(root)
    is_due = due_roots(tenant, Periods.of(retention)).filter(id=root.id).exists()
    if retention is None or not is_due or holds_on(tenant.id, family):
        return False
    if not any(run.restricted for run in family):
        erase_family(family, cause=Tombstone.Cause.RETENTION, job=retention.job)
    elif not root.left_out.filter(job=retention.job).exists():
        # Those who approved the period could not see this run, so they did not approve its end.
        for run in family:
            note_left_out(run, retention.job, "agent’s runs that are past their retention")
    return True
