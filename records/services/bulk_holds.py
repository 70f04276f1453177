"""Hold many runs, and release them. Each run gets a hold of its own, and a job owns the reason."""

import json
from collections.abc import Iterable
from uuid import UUID

from audit.recording import open_stream
from audit.refusals import NotFound, Refusal
from audit.transactions import service
from checkpoints.control.services.bulk import RUNS_PER_TASK, go_on_or_end, tick_off
from checkpoints.jobs.services.jobs import lock_job, require_as_described, start_job
from checkpoints.models import Hold, Job, JobItem, Run
from checkpoints.runs.services.locks import lock_run_even_if_erased
from checkpoints.search.queries.selections import Selection, nothing_selected
from records.descriptions.holds import describe_release
from records.services.holds import place_hold, release_locked_hold
from tenants import text
from tenants.access import Caller, Right, require
from tenants.models import Person, Tenant
from tenants.services.admin_guards import lock_tenant

Outcome = JobItem.Outcome


@service
def request_holds(selection: Selection, *, actor: Caller, reason: str) -> Job:
    require(actor, Right.HOLD, selection.tenant.id)
    if not (run_ids := selection.runs(actor).values_list("id", flat=True)):
        raise nothing_selected()
    return _start(selection.tenant, Job.Kind.HOLD, run_ids, {}, actor, reason)


@service
def request_release(placing: Job, *, actor: Caller, reason: str, digest: str = "") -> Job:
    """Release the holds that a job placed, as far as the actor may see them."""
    require(actor, Right.HOLD, placing.tenant_id, stream=placing.stream)
    tenant = lock_tenant(placing.tenant)
    holds = releasable_holds(placing, actor)
    require_as_described(digest, lambda: describe_release(tenant, holds, actor).digest)
    request = {"placed_by_job": str(placing.id)}
    run_ids = [hold.run_id for hold in holds if hold.run_id]
    return _start(tenant, Job.Kind.RELEASE, run_ids, request, actor, reason)


def releasable_holds(placing: Job, actor: Caller) -> list[Hold]:
    if placing.kind != Job.Kind.HOLD:
        raise NotFound("job that placed holds")
    if placing.is_active:
        detail = "This job is still placing its holds. Wait for it, or cancel it."
        raise Refusal("job_unfinished", detail, stream=placing.stream)
    holds = Hold.objects.visible_to(actor).in_force().filter(job=placing).order_by("placed_at")
    if not holds:
        raise Refusal("hold_released", "These holds were released already.", stream=placing.stream)
    return list(holds)


def _start(
    tenant: Tenant,
    kind: Job.Kind,
    run_ids: Iterable[UUID],
    request: dict[str, str],
    actor: Caller,
    reason: str,
) -> Job:
    assert isinstance(actor, Person)
    reason = text.prose("reason", reason, required=True)
    job = Job(tenant=tenant, kind=kind, asked_by=actor)
    items = [JobItem(job=job, run_id=run_id) for run_id in run_ids]
    job.own_stream = open_stream(tenant.log_id, "job", id=job.id)
    job.steps, job.reason, job.request = len(items), reason, json.dumps(request).encode()
    return start_job(job, awaits_approval=False, items=items)


def do_holds_job(job: Job) -> None:
    pending = job.items.filter(outcome=Outcome.PENDING).select_related("run").order_by("id")
    for item in pending[:RUNS_PER_TASK]:
        _do_item(item, job)
    go_on_or_end(job)


@service
def _do_item(item: JobItem, job: Job) -> None:
    tenant = lock_tenant(job.tenant)
    run = lock_run_even_if_erased(item.run)
    job = lock_job(job)
    if not job.is_active or not job.items.filter(id=item.id, outcome=Outcome.PENDING).exists():
        return
    if run.status == Run.Status.ERASED:
        tick_off(item, Outcome.GONE)
    elif job.is_locked_out_of(run):
        tick_off(item, Outcome.RESTRICTED)
    elif job.kind == Job.Kind.HOLD:
        hold = Hold(tenant=tenant, scope=Hold.Scope.RUN, run=run, stream=run.stream, job=job)
        place_hold(hold, job.asked_by, job.reason)
        tick_off(item, Outcome.PLACED)
    else:
        for hold in run.holds.filter(
            job=json.loads(job.request)["placed_by_job"], released_at=None
        ):
            hold.release_job = job
            release_locked_hold(hold, job.asked_by, job.reason)
        tick_off(item, Outcome.RELEASED)
