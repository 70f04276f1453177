from typing import Annotated, TypedDict, Unpack
from uuid import UUID

from audit.refusals import NotFound
from checkpoints import models
from checkpoints.jobs.presenters import (
    DescriptionData,
    Digest,
    JobData,
    JobItemData,
    description_data,
)
from checkpoints.jobs.services.jobs import approve_job, cancel_job, view_job
from checkpoints.visibility.lookups import find_job, jobs_for
from checkpoints.visibility.read_log import log_listing
from checkpoints.web.api.answers import Answer
from checkpoints.web.api.endpoint import Endpoint, route
from checkpoints.web.api.parameters import OneOf
from tenants.access import Right, require_somewhere


class JobFilters(TypedDict, total=False):
    status: Annotated[str, OneOf(models.Job.Status.values)]
    kind: Annotated[str, OneOf(models.Job.Kind.values)]


class Jobs(Endpoint):
    @route(answers={200: list[JobData]})
    def get(self, **filters: Unpack[JobFilters]) -> Answer:
        """List jobs, newest first"""
        require_somewhere(self.actor, Right.READ_JOBS)
        jobs = jobs_for(self.actor).filter(**filters)
        page = self.paged(jobs, "-created_at")
        log_listing(page.rows, "a list of jobs", actor=self.actor)
        return Answer(page)


class Job(Endpoint):
    @route(answers={200: JobData})
    def get(self, job_id: UUID) -> Answer:
        """Read a job and its progress"""
        job = find_job(self.actor, job_id)
        view_job(job, actor=self.actor)
        return Answer(job)


class JobItems(Endpoint):
    @route(answers={200: list[JobItemData]})
    def get(self, job_id: UUID) -> Answer:
        """List what a bulk job will do, or did, to each run"""
        job = find_job(self.actor, job_id)
        view_job(job, actor=self.actor, in_full=True, did="listed the runs of")
        return Answer(self.paged(job.items_for(self.actor), "id"))


class JobDescription(Endpoint):
    @route(answers={200: DescriptionData})
    def get(self, job_id: UUID) -> Answer:
        """Read what an erasure or a change of retention that has not ended will destroy"""
        job = find_job(self.actor, job_id)
        view_job(job, actor=self.actor, in_full=True)
        if (description := job.definition.describe(self.actor)) is None:
            raise NotFound("description")
        return Answer(description_data(description))


class Approval(Endpoint):
    @route(body="Approval", answers={200: JobData})
    def post(
        self,
        job_id: UUID,
        *,
        resume: Annotated[bool, "Approve a bulk rollback's resumes too"] = False,
        digest: Digest = "",
    ) -> Answer:
        """Give a job the second person's yes"""
        approve_job(find_job(self.actor, job_id), actor=self.actor, resume=resume, digest=digest)
        return Answer(find_job(self.actor, job_id))


class Cancellation(Endpoint):
    @route(answers={200: JobData})
    def post(self, job_id: UUID) -> Answer:
        """Decline a job, or end it early"""
        cancel_job(find_job(self.actor, job_id), actor=self.actor)
        return Answer(find_job(self.actor, job_id))
