"""Celery's doors to the services. Jobs store these names, so they must not change."""

from celery import shared_task

from checkpoints.control.services import bulk, rollback
from checkpoints.gate.services import deadlines
from checkpoints.jobs.services import jobs
from checkpoints.policy.services import policy
from checkpoints.web.services import idempotency


@shared_task
def roll_back(job_id: str) -> None:
    jobs.run_job(job_id, rollback.do_rollback_job)


@shared_task
def work_through_runs(job_id: str) -> None:
    jobs.run_job(job_id, bulk.do_bulk_job)


@shared_task
def change_tenant(job_id: str) -> None:
    jobs.run_job(job_id, policy.do_change_job)


@shared_task
def send_stale_jobs() -> None:
    jobs.send_stale_jobs()


@shared_task
def watch_deadlines() -> None:
    deadlines.escalate_overdue()
    deadlines.mail_reviewers()


@shared_task
def forget_old_answers() -> None:
    idempotency.forget_old_answers()
