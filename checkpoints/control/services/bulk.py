"""Stop or roll back many runs: a preview, a second person, then a job that reports on each."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, cast

from django.conf import settings
from django.db.models import F
from django.utils import timezone

from audit.keys.encryption import Damaged
from audit.recording import open_stream
from audit.refusals import Invalid, Refusal
from audit.transactions import service
from checkpoints.content.parsing.values import dump
from checkpoints.control.queries.bulk import PlannedChange, Selection, planned_rollbacks, tagged_by
from checkpoints.control.services.rollback import begin_rollback, complete_rollback, picked_up_since
from checkpoints.gate.services.deciders import is_eligible
from checkpoints.gate.services.decisions import decide
from checkpoints.gate.services.stops import stop_locked_run
from checkpoints.jobs.services.jobs import end_job, lock_job, send_job, start_job
from checkpoints.models import Job, JobItem, Run
from checkpoints.runs.queries.filters import filter_runs
from checkpoints.runs.services.locks import lock_run_even_if_erased
from checkpoints.visibility.read_log import log_listing
from tenants import text
from tenants.access import Caller, Right, require
from tenants.models import Person, Tenant

# A task does this many runs and sends the job again, so that other jobs get their turn.
RUNS_PER_TASK = 50

Outcome = JobItem.Outcome


@dataclass(frozen=True)
class Preview:
    at: datetime
    runs: list[PlannedChange]


@service
def preview_bulk(
    tenant: Tenant, selection: Selection, *, actor: Caller, roll_back: bool
) -> Preview:
    now = timezone.now()
    intended = _plan_changes(tenant, selection, actor, roll_back, now)
    log_listing([each.run for each in intended], "the preview of a bulk job", actor=actor)
    return Preview(now, intended)


@service
def request_bulk(
    tenant: Tenant,
    selection: Selection,
    *,
    actor: Caller,
    roll_back: bool,
    previewed_at: datetime,
    reason: str,
) -> Job:
    """Ask for a job on what the preview listed. Later runs and actions are left out."""
    intended = _plan_changes(tenant, selection, actor, roll_back, previewed_at)
    assert isinstance(actor, Person)
    reason = text.prose("reason", reason, required=True)
    if not intended:
        raise Refusal("nothing_selected", "No run matches these filters. Preview them again.")
    kind = Job.Kind.BULK_ROLLBACK if roll_back else Job.Kind.BULK_STOP
    job = Job(tenant=tenant, kind=kind, asked_by=actor, steps=len(intended))
    job.own_stream = open_stream(tenant.log_id, "job", id=job.id)
    job.reason = reason
    job.request = dump({name: str(value) for name, value in selection.filters.items()})
    items = (
        JobItem(
            job=job,
            run=each.run,
            target=each.target,
            acknowledged=[str(action.id) for action in each.stay_done],
        )
        for each in intended
    )
    # Even with four eyes off the job awaits approval, since resumes are approved in that step.
    return start_job(job, awaits_approval=True, items=items)


def _plan_changes(
    tenant: Tenant, selection: Selection, actor: Caller, roll_back: bool, as_of: datetime
) -> list[PlannedChange]:
    require(actor, Right.STOP, tenant.id)
    for name, value in selection.filters.items():
        text.reference(name, str(value))
    if roll_back and not selection.tags:
        raise Invalid.field("filters", "Name the model, version or rule to roll back to before.")
    if not selection.filters:
        raise Invalid.field("filters", "Give at least one filter.")
    visible = Run.objects.visible_to(actor).filter(tenant=tenant, created_at__lte=as_of)
    runs = filter_runs(visible, **cast(dict[str, Any], selection.filters))
    runs = tagged_by(runs, selection.tags, as_of)
    runs = runs.select_related("agent", "stream").order_by("created_at")
    if not roll_back:
        runs = runs.exclude(status=Run.Status.FINISHED)
    if (count := runs.count()) > settings.MAX_BULK_RUNS:
        limit = f"one job takes up to {settings.MAX_BULK_RUNS:,}"
        raise Invalid.field("filters", f"They match {count:,} runs, and {limit}. Narrow the dates.")
    if not roll_back:
        return [PlannedChange(run) for run in runs]
    intended = planned_rollbacks(runs, selection.tags, as_of)
    return sorted(intended, key=lambda each: each.run.created_at)


def do_bulk_job(job: Job) -> None:
    pending = job.items.filter(outcome=Outcome.PENDING).select_related("run").order_by("id")
    for item in pending[:RUNS_PER_TASK]:
        try:
            _do_item(item, job)
        except Damaged:
            _do_item(item, job, damaged=True)
    _go_on_or_end(job)


@service
def _do_item(item: JobItem, job: Job, *, damaged: bool = False) -> None:
    """One transaction changes the run and ticks it off, so that no crash does it twice."""
    run = lock_run_even_if_erased(item.run)
    job = lock_job(job)
    item = job.items.get(id=item.id)
    if not job.is_active or item.outcome != Outcome.PENDING:
        return
    if run.status == Run.Status.ERASED:
        item.outcome = Outcome.GONE
    elif job.is_locked_out_of(run):
        item.outcome = Outcome.RESTRICTED
    elif not item.target_id:
        item.outcome = _stop(run, job, Outcome.STOPPED)
    elif damaged:
        item.outcome = _stop(run, job, Outcome.DAMAGED)
    else:
        item.outcome = _roll_back(run, job, item)
    item.save(update_fields=["outcome"])
    Job.objects.filter(id=job.id).update(steps_done=F("steps_done") + 1, touched_at=timezone.now())


def _stop(run: Run, job: Job, outcome: JobItem.Outcome) -> JobItem.Outcome:
    if run.status == Run.Status.FINISHED:
        return Outcome.FINISHED if outcome == Outcome.STOPPED else outcome
    stop_locked_run(run, actor=job.asked_by, reason=job.reason)
    return outcome


def _roll_back(run: Run, job: Job, item: JobItem) -> JobItem.Outcome:
    target = run.checkpoints.get(id=str(item.target_id))
    as_far_back = run.rollbacks.filter(target__seq__lte=target.seq)
    done_since = as_far_back.filter(result__created_at__gte=job.created_at)
    if target.superseded_by_id or done_since.exists() or run.rollbacks.unfinished().exists():
        return Outcome.MOVED_SINCE
    if any(str(action.id) not in item.acknowledged for action in picked_up_since(target)):
        return _stop(run, job, Outcome.ACTED_SINCE)
    # If the run was already stopped for another reason, this job must not resume it.
    was_stopped = run.status == Run.Status.STOPPED
    rollback = begin_rollback(target, job)
    complete_rollback(rollback)
    review, approver = rollback.review, job.approved_by
    # Checked again, since the approver's role or four eyes may have changed meanwhile.
    if was_stopped or not (job.resumes_approved and approver and is_eligible(review, approver)):
        return Outcome.ROLLED_BACK
    reason = "Approved together with the rollback of many runs"
    decide(review, actor=approver, decision="approve", digest=review.digest, reason=reason)
    return Outcome.RESUMED


@service
def _go_on_or_end(job: Job) -> None:
    job = lock_job(job)
    if not job.is_active:
        return
    if job.items.filter(outcome=Outcome.PENDING).exists():
        send_job(job)
    else:
        end_job(job, Job.Status.DONE)
