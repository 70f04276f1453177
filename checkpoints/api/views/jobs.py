from datetime import datetime
from typing import Any
from uuid import UUID

from checkpoints import models
from checkpoints.api import shapes
from checkpoints.api.answers import Answer
from checkpoints.api.endpoint import Endpoint, route
from checkpoints.api.fields import Choice, Flag, Shape, Text, Time, shape
from checkpoints.api.paging import DEFAULT_LIMIT, list_filters, paged
from checkpoints.queries.bulk import Selection
from checkpoints.queries.finding import find_job, jobs_for
from checkpoints.services import viewing
from checkpoints.services.bulk import preview_bulk, request_bulk
from checkpoints.services.jobs import approve_job, cancel_job
from tenants.access import Right, find_tenant, require_somewhere

THE_JOB = {200: shapes.JobData}


def _bulk(name: str, **more: Any) -> Shape:
    filters = {field: Text() for field in ("agent", "model", "version", "rule")}
    operation = Choice(["stop", "rollback"])
    return shape(
        name, "operation", *more, operation=operation, **filters, since=Time(), until=Time(), **more
    )


class Jobs(Endpoint):
    @route(
        filters=list_filters(
            "JobFilters",
            status=Choice(models.Job.Status.values),
            kind=Choice(models.Job.Kind.values),
        ),
        answers={200: list[shapes.JobData]},
    )
    def get(self, limit: int = DEFAULT_LIMIT, cursor: str = "", **filters: Any) -> Answer:
        """List jobs, newest first"""
        require_somewhere(self.actor, Right.READ_JOBS)
        jobs = jobs_for(self.actor).filter(**filters)
        page = paged(self.request, jobs, "-created_at", limit, cursor)
        viewing.log_listing(page.rows, "a list of jobs", actor=self.actor)
        return Answer(page)


class Job(Endpoint):
    @route(answers=THE_JOB)
    def get(self, job_id: UUID) -> Answer:
        """Read a job and its progress"""
        job = find_job(self.actor, job_id)
        viewing.view_job(job, actor=self.actor)
        return Answer(job)


class JobItems(Endpoint):
    @route(filters=list_filters("JobItemFilters"), answers={200: list[shapes.JobItemData]})
    def get(self, job_id: UUID, **paging: Any) -> Answer:
        """List what a bulk job will do, or did, to each run"""
        job = find_job(self.actor, job_id)
        viewing.view_job(job, actor=self.actor, in_full=True)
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


class BulkPreviews(Endpoint):
    @route(body=_bulk("BulkSelection"), answers={200: shapes.BulkPreviewData})
    def post(self, slug: str, operation: str, **filters: Any) -> Answer:
        """See what stopping or rolling back many runs would do"""
        tenant, roll_back = find_tenant(self.actor, slug), operation == "rollback"
        preview = preview_bulk(tenant, Selection(**filters), actor=self.actor, roll_back=roll_back)
        runs: list[shapes.JobItemData] = [
            {
                "run_id": each.run.id,
                "target_id": each.target.id if each.target else None,
                "stay_done": [action.id for action in each.stay_done],
                "outcome": models.JobItem.Outcome.PENDING,
            }
            for each in preview.runs
        ]
        return Answer(shapes.BulkPreviewData(previewed_at=preview.at, runs=runs))


class BulkJobs(Endpoint):
    @route(body=_bulk("BulkJob", previewed_at=Time(), reason=Text()), answers={202: shapes.JobData})
    def post(
        self, slug: str, operation: str, previewed_at: datetime, reason: str, **filters: Any
    ) -> Answer:
        """Stop or roll back many runs

        This acknowledges the actions that the preview listed. The job awaits an approval.
        """
        job = request_bulk(
            find_tenant(self.actor, slug),
            Selection(**filters),
            actor=self.actor,
            roll_back=operation == "rollback",
            previewed_at=previewed_at,
            reason=reason,
        )
        return Answer(job, 202)
