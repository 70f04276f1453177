"""Erase a run, a customer, a case or a user."""

from datetime import datetime
from typing import Annotated, NotRequired, TypedDict, Unpack
from uuid import UUID

from audit.refusals import Invalid
from checkpoints.jobs.presenters import DescriptionData, Digest, JobData, description_data
from checkpoints.visibility.lookups import find_run
from checkpoints.web.api.answers import Answer
from checkpoints.web.api.endpoint import Endpoint, route
from checkpoints.web.api.parameters import OneOf, UserId
from records.queries.erasure import Scope, Subject
from records.services import erasure
from tenants.access import Right, find_tenant, require


class PreviewedRunData(TypedDict):
    run_id: UUID
    held_by: list[UUID]


class ErasurePreviewData(TypedDict):
    previewed_at: datetime
    runs: list[PreviewedRunData]
    pinned_keys: int
    description: DescriptionData


def _preview_data(preview: erasure.Preview) -> ErasurePreviewData:
    runs = [
        PreviewedRunData(run_id=run.id, held_by=[hold.id for hold in holds])
        for run, holds in preview.runs
    ]
    return {
        "previewed_at": preview.at,
        "runs": runs,
        "pinned_keys": len(preview.plan.subject.pins or ()),
        "description": description_data(preview.description),
    }


class RunErasure(Endpoint):
    @route(answers={200: ErasurePreviewData})
    def get(self, run_id: UUID) -> Answer:
        """See what the erasure of a run would destroy"""
        run = find_run(self.actor, run_id)
        require(self.actor, Right.ERASE, run.tenant_id, stream=run.stream)
        subject = Subject(Scope.RUN, str(run.id))
        preview = erasure.preview_erasure(run.tenant, subject, actor=self.actor, is_picked=True)
        return Answer(_preview_data(preview))

    @route(body="DescribedStep", answers={202: JobData})
    def post(self, run_id: UUID, *, reason: str, digest: Digest = "") -> Answer:
        """Erase a run with its forks and its original, once a second person approves"""
        run = find_run(self.actor, run_id)
        job = erasure.request_run_erasure(run, actor=self.actor, reason=reason, digest=digest)
        return Answer(job, 202)


class ErasureSubjectBody(TypedDict):
    scope: Annotated[str, OneOf([Scope.CUSTOMER.value, Scope.CASE.value, Scope.USER.value])]
    agent: NotRequired[Annotated[str, "Only this agent's runs"]]
    reference: UserId
    reveal_reason: NotRequired[Annotated[str, "Also finds a masked reference, which is logged"]]


def _subject(body: ErasureSubjectBody) -> Subject:
    if body.get("agent") == "":
        raise Invalid.field("agent", "This is empty. Name an agent, or leave it out to mean all.")
    return Subject(body["scope"], body["reference"], body.get("agent", ""))


class ErasurePreviews(Endpoint):
    @route(body="ErasureSubject", answers={200: ErasurePreviewData})
    def post(self, slug: str, **body: Unpack[ErasureSubjectBody]) -> Answer:
        """See what the erasure of a customer, a case or a user would destroy"""
        tenant = find_tenant(self.actor, slug)
        preview = erasure.preview_erasure(
            tenant, _subject(body), actor=self.actor, reveal_reason=body.get("reveal_reason", "")
        )
        return Answer(_preview_data(preview))


class Erasures(Endpoint):
    @route(body="NewErasure", answers={202: JobData})
    def post(
        self,
        slug: str,
        *,
        reason: str,
        previewed_at: datetime | None = None,
        digest: Digest = "",
        **body: Unpack[ErasureSubjectBody],
    ) -> Answer:
        """Erase a customer, a case or a user, once a second person approves

        It covers the runs that you can see. The job's items say what became of each.
        """
        job = erasure.request_erasure(
            find_tenant(self.actor, slug),
            _subject(body),
            actor=self.actor,
            reason=reason,
            previewed_at=previewed_at,
            digest=digest,
            reveal_reason=body.get("reveal_reason", ""),
        )
        return Answer(job, 202)
