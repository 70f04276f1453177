"""Lift the restriction of a run and its forks. One reader asks, and another approves the job.

The job belongs to the family's first run, so only its readers see it, and it is erased with it.
"""

from audit.refusals import Refusal
from audit.transactions import service
from checkpoints.jobs.services.jobs import end_job, lock_job, start_job
from checkpoints.models import Job, Run
from checkpoints.runs.queries.restrictions import open_lifts
from checkpoints.runs.services.locks import lock_run, lock_run_family
from checkpoints.runs.services.restrictions import lift_restriction
from tenants import text
from tenants.access import Caller, Right, barred_by_four_eyes, people_with, require
from tenants.models import Person, Role


@service
def request_lift(run: Run, *, actor: Caller, reason: str) -> Job:
    require(actor, Right.RESTRICT, run.tenant_id, stream=run.stream)
    assert isinstance(actor, Person)
    reason = text.prose("reason", reason, required=True)
    family = lock_run_family(run)
    run = lock_run(run)
    require_liftable(run)
    first = next(each for each in family if each.origin_id is None)
    job = Job(tenant=run.tenant, run=first, kind=Job.Kind.LIFT, asked_by=actor)
    job.reason = reason
    if any(map(job.is_locked_out_of, family)):
        detail = "Only someone who can see this run and all its forks can ask for that."
        raise Refusal("no_second_reader", detail, stream=run.stream)
    if not approvers_of(job):
        detail = "No other reviewer can see this run, so nobody could approve. Grant access first."
        raise Refusal("no_second_reader", detail, stream=run.stream)
    return start_job(job, awaits_approval=run.tenant.four_eyes)


def require_liftable(run: Run) -> None:
    if not run.restricted:
        raise Refusal("not_restricted", "This run is not restricted.", stream=run.stream)
    if job := open_lifts(run).first():
        detail = f"{job.asked_by.username} has asked for that already."
        raise Refusal("lift_pending", detail, stream=run.stream, job_id=str(job.id))


def approvers_of(job: Job) -> list[Person]:
    readers = people_with(job.tenant, Role.REVIEWER).filter(rungrant__content_object=job.run)
    return [each for each in readers if not barred_by_four_eyes(each, job.tenant, job.asked_by_id)]


@service
def do_lift_job(job: Job) -> None:
    assert job.run is not None
    family = lock_run_family(job.run)
    if not (job := lock_job(job)).is_active:
        return
    if any(map(job.is_locked_out_of, family)):
        why = "Whoever asked for this or approved it cannot see all the forks."
        end_job(job, Job.Status.CANCELLED, error=why)
        return
    # Ended first, since the lift changes the readers, which cancels every open request.
    end_job(job, Job.Status.DONE)
    how = f", with the approval of {job.approved_by}" if job.approved_by else ", with four eyes off"
    for run in family:
        # A fork's masking does not know the secrets that the first run has held since.
        reason = job.reason if run.id == job.run_id else ""
        if run.restricted:
            lift_restriction(run, actor=job.asked_by, how=how, reason=reason)


def cancel_open_lifts(*, run: Run, **signal: object) -> None:
    """A request was made for the readers that the run had then, and ends when those change."""
    for job in open_lifts(run).filter(run=run).select_for_update(of=["self"], no_key=True):
        why = "The run’s readers changed after the request. Ask again if it is still wanted."
        end_job(job, Job.Status.CANCELLED, error=why)
