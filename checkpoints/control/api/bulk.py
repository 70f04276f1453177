"""Stop or roll back many runs."""

from datetime import datetime
from typing import Annotated, Required, TypedDict, Unpack

from checkpoints import models
from checkpoints.control.api.presenters import BulkPreviewData
from checkpoints.control.queries.bulk import Selection
from checkpoints.control.services.bulk import preview_bulk, request_bulk
from checkpoints.jobs.presenters import JobData, JobItemData
from checkpoints.web.api.answers import Answer
from checkpoints.web.api.endpoint import Endpoint, route
from checkpoints.web.api.parameters import OneOf
from tenants.access import find_tenant


class BulkSelectionBody(TypedDict, total=False):
    agent: str
    model: str
    version: str
    rule: str
    operation: Required[Annotated[str, OneOf(["stop", "rollback"])]]
    since: datetime
    until: datetime


def _selection(body: BulkSelectionBody) -> Selection:
    return Selection(
        agent=body.get("agent"),
        model=body.get("model"),
        version=body.get("version"),
        rule=body.get("rule"),
        since=body.get("since"),
        until=body.get("until"),
    )


class BulkPreviews(Endpoint):
    @route(body="BulkSelection", answers={200: BulkPreviewData})
    def post(self, slug: str, **body: Unpack[BulkSelectionBody]) -> Answer:
        """See what stopping or rolling back many runs would do"""
        tenant, roll_back = find_tenant(self.actor, slug), body["operation"] == "rollback"
        preview = preview_bulk(tenant, _selection(body), actor=self.actor, roll_back=roll_back)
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
    @route(body="BulkJob", answers={202: JobData})
    def post(
        self, slug: str, *, previewed_at: datetime, reason: str, **body: Unpack[BulkSelectionBody]
    ) -> Answer:
        """Stop or roll back many runs

        This acknowledges the actions that the preview listed. The job awaits an approval.
        """
        job = request_bulk(
            find_tenant(self.actor, slug),
            _selection(body),
            actor=self.actor,
            roll_back=body["operation"] == "rollback",
            previewed_at=previewed_at,
            reason=reason,
        )
        return Answer(job, 202)
