"""Stop or roll back many runs."""

from datetime import datetime
from typing import Annotated, Required, TypedDict, Unpack
from uuid import UUID

from audit.refusals import Invalid
from checkpoints import models
from checkpoints.control.api.presenters import BulkPreviewData, LeftOutData
from checkpoints.control.queries.bulk import Filters
from checkpoints.control.services.bulk import BulkChange, preview_bulk, request_bulk
from checkpoints.jobs.presenters import JobData, JobItemData
from checkpoints.search.queries.selections import select_ids, select_places
from checkpoints.web.api.answers import Answer
from checkpoints.web.api.endpoint import Endpoint, route
from checkpoints.web.api.parameters import OneOf
from tenants.access import Caller, Right, find_tenant, require


class BulkSelectionBody(TypedDict, total=False):
    agent: str
    model: str
    version: str
    rule: str
    operation: Required[Annotated[str, OneOf(["stop", "rollback"])]]
    since: datetime
    until: datetime
    run_ids: Annotated[list[UUID], "These runs, in place of filters"]
    before: Annotated[list[UUID], "Checkpoints or actions. Each one's run goes back to before it"]


def _change(actor: Caller, slug: str, body: BulkSelectionBody) -> BulkChange:
    tenant = find_tenant(actor, slug)
    require(actor, Right.STOP, tenant.id)
    filters = Filters(
        agent=body.get("agent"),
        model=body.get("model"),
        version=body.get("version"),
        rule=body.get("rule"),
        since=body.get("since"),
        until=body.get("until"),
    )
    roll_back, selection = body["operation"] == "rollback", None
    if "before" in body:
        if not roll_back or filters.given or "run_ids" in body:
            raise Invalid.field("before", "This is for a rollback, and takes no other filter.")
        selection = select_places(tenant, actor, body["before"])
    elif "run_ids" in body:
        selection = select_ids(tenant, actor, body["run_ids"])
    return BulkChange(tenant, roll_back, filters, selection)


class BulkPreviews(Endpoint):
    @route(body="BulkSelection", answers={200: BulkPreviewData})
    def post(self, slug: str, **body: Unpack[BulkSelectionBody]) -> Answer:
        """See what stopping or rolling back many runs would do"""
        preview = preview_bulk(_change(self.actor, slug, body), actor=self.actor)
        runs: list[JobItemData] = [
            {
                "run_id": each.run.id,
                "target_id": each.target.id if each.target else None,
                "stay_done": [action.id for action in each.stay_done],
                "outcome": models.JobItem.Outcome.PENDING,
            }
            for each in preview.runs
        ]
        left_out = [LeftOutData(run_id=each.run.id, why=each.why) for each in preview.left_out]
        return Answer(BulkPreviewData(previewed_at=preview.at, runs=runs, left_out=left_out))


class BulkJobs(Endpoint):
    @route(body="BulkJob", answers={202: JobData})
    def post(
        self, slug: str, *, previewed_at: datetime, reason: str, **body: Unpack[BulkSelectionBody]
    ) -> Answer:
        """Stop or roll back many runs

        This acknowledges the actions that the preview listed. The job awaits an approval.
        """
        change = _change(self.actor, slug, body)
        job = request_bulk(change, actor=self.actor, previewed_at=previewed_at, reason=reason)
        return Answer(job, 202)
