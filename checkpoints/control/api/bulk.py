"""Stop or roll back many runs."""

from datetime import datetime
from typing import Any

from checkpoints import models
from checkpoints.control.api.presenters import BulkPreviewData
from checkpoints.control.queries.bulk import Selection
from checkpoints.control.services.bulk import preview_bulk, request_bulk
from checkpoints.jobs.presenters import JobData, JobItemData
from checkpoints.web.api.answers import Answer
from checkpoints.web.api.endpoint import Endpoint, route
from checkpoints.web.api.fields import Choice, Shape, Text, Time, shape
from tenants.access import find_tenant


def _bulk(name: str, **more: Any) -> Shape:
    filters = {field: Text() for field in ("agent", "model", "version", "rule")}
    operation = Choice(["stop", "rollback"])
    return shape(
        name, "operation", *more, operation=operation, **filters, since=Time(), until=Time(), **more
    )


class BulkPreviews(Endpoint):
    @route(body=_bulk("BulkSelection"), answers={200: BulkPreviewData})
    def post(self, slug: str, operation: str, **filters: Any) -> Answer:
        """See what stopping or rolling back many runs would do"""
        tenant, roll_back = find_tenant(self.actor, slug), operation == "rollback"
        preview = preview_bulk(tenant, Selection(**filters), actor=self.actor, roll_back=roll_back)
        runs: list[JobItemData] = [
            {
                "run_id": each.run.id,
                "target_id": each.target.id if each.target else None,
                "stay_done": [action.id for action in each.stay_done],
                "outcome": models.JobItem.Outcome.PENDING,
            }
            for each in preview.runs
        ]
        return Answer(BulkPreviewData(previewed_at=preview.at, runs=runs))


class BulkJobs(Endpoint):
    @route(body=_bulk("BulkJob", previewed_at=Time(), reason=Text()), answers={202: JobData})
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
