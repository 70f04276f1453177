from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, TypedDict, Unpack
from uuid import UUID

from django.conf import settings

from checkpoints import models
from checkpoints.jobs.presenters import DescriptionData, Digest, JobData, description_data
from checkpoints.jobs.services.jobs import view_job
from checkpoints.runs.services.viewing import view_run
from checkpoints.search.queries.selections import select_ids
from checkpoints.visibility.lookups import find_hold, find_job, find_run, holds_for
from checkpoints.visibility.masking import fetch_secrets_of_holds, masked
from checkpoints.visibility.read_log import log_listing, log_repeat
from checkpoints.web.api.answers import Answer, register_repeatable
from checkpoints.web.api.endpoint import Endpoint, route
from checkpoints.web.api.parameters import OneOf, UserId
from checkpoints.web.api.presenters import present
from checkpoints.web.services.idempotency import Memo
from records.descriptions.holds import describe_hold, describe_holds, describe_release
from records.queries.holds import REFERENCES, holds_on, root_of
from records.services.bulk_holds import releasable_holds, request_holds, request_release
from records.services.holds import (
    hold_reference,
    hold_run,
    preview_hold,
    release_hold,
    require_in_force,
    view_hold,
)
from tenants.access import Caller, Right, find_tenant, require


class HoldData(TypedDict):
    hold_id: UUID
    scope: str
    run_id: UUID | None
    reference: str | None
    reason: str
    placed_by: str | None
    placed_at: datetime
    released_by: str | None
    released_at: datetime | None
    release_reason: str | None
    job_id: UUID | None
    url: str


@present.register
def _hold(hold: models.Hold, actor: Caller) -> HoldData:
    return {
        "hold_id": hold.id,
        "scope": hold.scope,
        "run_id": hold.run_id,
        "reference": masked(hold.reference) or None,
        "reason": masked(hold.reason),
        "placed_by": hold.placed_by.username if hold.placed_by else None,
        "placed_at": hold.placed_at,
        "released_by": hold.released_by.username if hold.released_by else None,
        "released_at": hold.released_at,
        "release_reason": masked(hold.release_reason) or None,
        "job_id": hold.job_id,
        "url": settings.WAYPOST_URL + hold.get_absolute_url(),
    }


class DescribedHoldData(HoldData):
    description: DescriptionData


@dataclass(frozen=True)
class DescribedHold:
    """A new hold. Its caller may have seen no preview, so the answer says what it keeps."""

    hold: models.Hold
    typed: str = ""


@present.register
def _described_hold(placed: DescribedHold, actor: Caller) -> DescribedHoldData:
    description = describe_hold(placed.hold, actor, typed=placed.typed)
    return {**_hold(placed.hold, actor), "description": description_data(description)}


def _recall_placed(memo: Memo, actor: Caller) -> Answer:
    hold = find_hold(actor, UUID(memo["id"]))
    log_repeat(hold, actor=actor)
    return Answer(DescribedHold(hold), 201)


register_repeatable(
    DescribedHold, "PlacedHold", lambda answer: {"id": str(answer.subject.hold.id)}, _recall_placed
)


class RunHolds(Endpoint):
    @route(answers={200: list[HoldData]})
    def get(self, run_id: UUID) -> Answer:
        """List the holds that keep a run, those on its cases, customers and user too"""
        run = find_run(self.actor, run_id)
        view_run(run, actor=self.actor, right=Right.READ_LOG, did="listed the holds on the run")
        ids = [hold.id for hold in holds_on(run.tenant_id, [run]).get(root_of(run), [])]
        holds = holds_for(self.actor).filter(id__in=ids)
        page = self.paged(holds, "placed_at")
        fetch_secrets_of_holds(page.rows, beside_runs=True)
        return Answer(page)

    @route(body="GivenReason", answers={201: DescribedHoldData})
    def post(self, run_id: UUID, *, reason: str) -> Answer:
        """Put a run on hold, with its forks and its original"""
        run = find_run(self.actor, run_id)
        return Answer(DescribedHold(hold_run(run, actor=self.actor, reason=reason)), 201)


class HoldSubjectBody(TypedDict):
    scope: Annotated[str, OneOf([scope.value for scope in REFERENCES])]
    reference: UserId


class Holds(Endpoint):
    @route(answers={200: list[HoldData]})
    def get(
        self, slug: str, *, status: Annotated[str, OneOf(["in_force", "released"])] = ""
    ) -> Answer:
        """List holds, newest first"""
        tenant = find_tenant(self.actor, slug)
        require(self.actor, Right.READ_LOG, tenant.id)
        holds = holds_for(self.actor).filter(tenant=tenant)
        if status:
            holds = holds.filter(released_at__isnull=status == "in_force")
        page = self.paged(holds, "-placed_at")
        fetch_secrets_of_holds(page.rows)
        log_listing(page.rows, "a list of holds", actor=self.actor)
        return Answer(page)

    @route(body="NewHold", answers={201: DescribedHoldData})
    def post(
        self, slug: str, *, reason: str, digest: Digest = "", **body: Unpack[HoldSubjectBody]
    ) -> Answer:
        """Put a case, a customer or a user on hold, with its later runs"""
        tenant = find_tenant(self.actor, slug)
        hold = hold_reference(tenant, actor=self.actor, reason=reason, digest=digest, **body)
        return Answer(DescribedHold(hold, body["reference"]), 201)


class HoldPreviews(Endpoint):
    @route(body="HoldSubject", answers={200: DescriptionData})
    def post(
        self,
        slug: str,
        *,
        reason: Annotated[str, "With the reveal role, also finds a masked reference"] = "",
        **body: Unpack[HoldSubjectBody],
    ) -> Answer:
        """See what a hold on a case, a customer or a user would keep"""
        tenant = find_tenant(self.actor, slug)
        return Answer(
            description_data(preview_hold(tenant, actor=self.actor, reason=reason, **body))
        )


class HoldJobPreviews(Endpoint):
    @route(body="HoldJobRuns", answers={200: DescriptionData})
    def post(self, slug: str, *, run_ids: list[UUID]) -> Answer:
        """See what a hold on each of many runs would keep"""
        tenant = find_tenant(self.actor, slug)
        require(self.actor, Right.HOLD, tenant.id)
        runs = select_ids(tenant, self.actor, run_ids).runs(self.actor)
        log_listing(runs, "the preview of a selection", actor=self.actor)
        return Answer(description_data(describe_holds(runs, self.actor)))


class HoldJobs(Endpoint):
    @route(body="HoldJob", answers={202: JobData})
    def post(self, slug: str, *, run_ids: list[UUID], reason: str) -> Answer:
        """Put many runs on hold, with one reason"""
        tenant = find_tenant(self.actor, slug)
        require(self.actor, Right.HOLD, tenant.id)
        selection = select_ids(tenant, self.actor, run_ids)
        return Answer(request_holds(selection, actor=self.actor, reason=reason), 202)


class JobRelease(Endpoint):
    @route(answers={200: DescriptionData})
    def get(self, job_id: UUID) -> Answer:
        """See what retention would destroy if the holds that a job placed were released"""
        job = find_job(self.actor, job_id)
        holds = releasable_holds(job, self.actor)
        view_job(job, actor=self.actor, in_full=True)
        return Answer(description_data(describe_release(job.tenant, holds, self.actor)))

    @route(body="DescribedStep", answers={202: JobData})
    def post(self, job_id: UUID, *, reason: str, digest: Digest = "") -> Answer:
        """Release all the holds that a job placed"""
        job = find_job(self.actor, job_id)
        return Answer(request_release(job, actor=self.actor, reason=reason, digest=digest), 202)


class Hold(Endpoint):
    @route(answers={200: HoldData})
    def get(self, hold_id: UUID) -> Answer:
        """Read a hold"""
        hold = find_hold(self.actor, hold_id)
        view_hold(hold, actor=self.actor)
        return Answer(hold)


class Release(Endpoint):
    @route(answers={200: DescriptionData})
    def get(self, hold_id: UUID) -> Answer:
        """See what retention would destroy if a hold were released"""
        hold = find_hold(self.actor, hold_id)
        view_hold(hold, actor=self.actor)
        require_in_force(hold)
        return Answer(description_data(describe_release(hold.tenant, [hold], self.actor)))

    @route(body="DescribedStep", answers={200: HoldData})
    def post(self, hold_id: UUID, *, reason: str, digest: Digest = "") -> Answer:
        """Release a hold"""
        hold = find_hold(self.actor, hold_id)
        return Answer(release_hold(hold, actor=self.actor, reason=reason, digest=digest))
