from typing import Any
from uuid import UUID

from checkpoints import models
from checkpoints.jobs.presenters import JobData, JobItemData
from checkpoints.jobs.services.jobs import approve_job, cancel_job, view_job
from checkpoints.visibility.lookups import find_job, jobs_for
from checkpoints.visibility.read_log import log_listing
from checkpoints.web.api.answers import Answer
from checkpoints.web.api.endpoint import Endpoint, route
from checkpoints.web.api.fields import Choice, Flag, shape
from checkpoints.web.api.paging import DEFAULT_LIMIT, list_filters, paged
from tenants.access import Right, require_somewhere

THE_JOB = {200: JobData}


class Jobs(Endpoint):
    @route(
        filters=list_filters(
            "JobFilters",
            status=Choice(models.Job.Status.values),
            kind=Choice(models.Job.Kind.values),
        ),
        answers={200: list[JobData]},
    )
    def get(self, limit: int = DEFAULT_LIMIT, cursor: str = "", **filters: Any) -> Answer:
        """List jobs, newest first"""
        require_somewhere(self.actor, Right.READ_JOBS)
        jobs = jobs_for(self.actor).filter(**filters)
        page = paged(self.request, jobs, "-created_at", limit, cursor)
        log_listing(page.rows, "a list of jobs", actor=self.actor)
        return Answer(page)


class Job(Endpoint):
    @route(answers=THE_JOB)
    def get(self, job_id: UUID) -> Answer:
        """Read a job and its progress"""
        job = find_job(self.actor, job_id)
        view_job(job, actor=self.actor)
        return Answer(job)


class JobItems(Endpoint):
    @route(filters=list_filters("JobItemFilters"), answers={200: list[JobItemData]})
    def get(self, job_id: UUID, **paging: Any) -> Answer:
        """List what a bulk job will do, or did, to each run"""
        job = find_job(self.actor, job_id)
        view_job(job, actor=self.actor, in_full=True)
        return Answer(paged(self.request, job.items.all(), "id", **paging))


class Approval(Endpoint):
    @route(
        body=shape("Approval", resume=Flag(help_text="Approve a bulk rollback's resumes too")),
        answers=THE_JOB,
    )
    def post(self, job_id: UUID, **body: Any) -> Answer:
        """Give a job the second person's yes"""
        return Answer(approve_job(find_job(self.actor, job_id), actor=self.actor, **body))


class Cancellation(Endpoint):
    @route(answers=THE_JOB)
    def post(self, job_id: UUID) -> Answer:
        """Decline a job, or end it early"""
        return Answer(cancel_job(find_job(self.actor, job_id), actor=self.actor))
