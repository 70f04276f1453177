"""Stop or roll back many runs: a preview, a second person, then a job that reports on each."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import F
from django.utils import timezone

from audit.keys.encryption import Damaged
from audit.recording import open_stream
from audit.refusals import Invalid
from audit.transactions import service
from checkpoints.content.parsing.values import dump
from checkpoints.control.queries.bulk import Filters, PlannedChange, planned_stops, select_filtered
from checkpoints.control.queries.rollback_targets import (
    before_matches,
    before_tags,
    planned_rollbacks,
)
from checkpoints.control.services.rollback import begin_rollback, complete_rollback, picked_up_since
from checkpoints.gate.services.deciders import is_eligible
from checkpoints.gate.services.decisions import decide
from checkpoints.gate.services.stops import stop_locked_run
from checkpoints.jobs.services.jobs import end_job, lock_job, send_job, start_job
from checkpoints.models import Job, JobItem, Run
from checkpoints.runs.services.locks import lock_run_even_if_erased
from checkpoints.search.queries.selections import Selection, nothing_selected
from checkpoints.visibility.read_log import log_listing
from tenants import text
from tenants.access import Caller, Right, require
from tenants.models import Person, Tenant

# A task does this many runs and sends the job again, so that other jobs get their turn.
RUNS_PER_TASK = 50

Outcome = JobItem.Outcome


@dataclass(frozen=True)
class BulkChange:
    """What is asked for. Without a `selection`, the filters select the runs.

    A rollback goes to before the filters' tags or, if there are none, to before the matches.
    """

    tenant: Tenant
    roll_back: bool
    filters: Filters
    selection: Selection | None = None


@dataclass(frozen=True)
class Preview:
    at: datetime
    runs: list[PlannedChange]
    # Runs that were selected one by one, and that the job cannot take.
    left_out: list[PlannedChange]


@service
def preview_bulk(change: BulkChange, *, actor: Caller) -> Preview:
    preview = _plan(change, actor, timezone.now())
    listed = [each.run for each in (*preview.runs, *preview.left_out)]
    log_listing(listed, "the preview of a bulk job", actor=actor)
    return preview


@service
def request_bulk(change: BulkChange, *, actor: Caller, previewed_at: datetime, reason: str) -> Job:
    """Ask for a job on what the preview listed. Later runs and actions are left out."""
    intended = _plan(change, actor, previewed_at).runs
    assert isinstance(actor, Person)
    reason = text.prose("reason", reason, required=True)
    if not intended:
        raise nothing_selected()
    kind = Job.Kind.BULK_ROLLBACK if change.roll_back else Job.Kind.BULK_STOP
    job = Job(tenant=change.tenant, kind=kind, asked_by=actor, steps=len(intended))
    job.own_stream = open_stream(change.tenant.log_id, "job", id=job.id)
    job.reason = reason
    source = {"source": change.selection.scope.kind} if change.selection else {}
    job.request = dump({name: str(each) for name, each in (change.filters.given | source).items()})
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


def _plan(change: BulkChange, actor: Caller, as_of: datetime) -> Preview:
    require(actor, Right.STOP, change.tenant.id)
    _check(change)
    selection = change.selection or select_filtered(
        change.tenant, actor, change.filters, as_of=as_of, finished_too=change.roll_back
    )
    runs = selection.runs(actor).select_related("agent", "stream")
    if change.roll_back:
        tags = change.filters.tags
        find = before_tags(runs, tags) if tags else before_matches(runs, selection.matches)
        planned = list(planned_rollbacks(runs, find, as_of))
    else:
        planned = planned_stops(list(runs))
    left_out = [each for each in planned if each.is_left_out] if change.selection else []
    return Preview(as_of, [each for each in planned if not each.is_left_out], left_out)


def _check(change: BulkChange) -> None:
    filters, selection = change.filters, change.selection
    for name, value in filters.given.items():
        text.reference(name, str(value))
    has_target = filters.tags or (selection and (selection.has_places or not selection.matches))
    if change.roll_back and not has_target:
        raise Invalid.field("filters", "Name the model, version or rule to roll back to before.")
    if not (filters.given or selection):
        raise Invalid.field("filters", "Give at least one filter.")
    if selection and len(filters.given) > (len(filters.tags) if change.roll_back else 0):
        raise Invalid.field("filters", "A list of runs takes no filter but a rollback’s tags.")


def do_bulk_job(job: Job) -> None:
    pending = job.items.filter(outcome=Outcome.PENDING).select_related("run").order_by("id")
    for item in pending[:RUNS_PER_TASK]:
        try:
            _do_item(item, job)
        except Damaged:
            _do_item(item, job, damaged=True)
    go_on_or_end(job)


@service
def _do_item(item: JobItem, job: Job, *, damaged: bool = False) -> None:
    """One transaction changes the run and ticks it off, so that no crash does it twice."""
    run = lock_run_even_if_erased(item.run)
    job = lock_job(job)
    item = job.items.get(id=item.id)
    if not job.is_active or item.outcome != Outcome.PENDING:
        return
    if run.status == Run.Status.ERASED:
        tick_off(item, Outcome.GONE)
    elif job.is_locked_out_of(run):
        tick_off(item, Outcome.RESTRICTED)
    elif not item.target_id:
        tick_off(item, _stop(run, job, Outcome.STOPPED))
    elif damaged:
        tick_off(item, _stop(run, job, Outcome.DAMAGED))
    else:
        tick_off(item, _roll_back(run, job, item))


def tick_off(item: JobItem, outcome: JobItem.Outcome) -> None:
    item.outcome = outcome
    item.save(update_fields=["outcome"])
    done = F("steps_done") + 1
    Job.objects.filter(id=item.job_id).update(steps_done=done, touched_at=timezone.now())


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
    if not (job.resumes_approved and approver and is_eligible(review, approver)):
        return Outcome.ROLLED_BACK
    if was_stopped or run.damaged_at:
        return Outcome.ROLLED_BACK
    reason = "Approved together with the rollback of many runs"
    decide(review, actor=approver, decision="approve", digest=review.digest, reason=reason)
    return Outcome.RESUMED


@service
def go_on_or_end(job: Job) -> None:
    job = lock_job(job)
    if not job.is_active:
        return
    if job.items.filter(outcome=Outcome.PENDING).exists():
        send_job(job)
    else:
        end_job(job, Job.Status.DONE)
