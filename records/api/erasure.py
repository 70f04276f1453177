"""Erase a run, a customer or a user."""

from datetime import datetime
from typing import Any, TypedDict
from uuid import UUID

from audit.refusals import Invalid
from checkpoints.jobs.presenters import JobData
from checkpoints.visibility.lookups import find_run
from checkpoints.web.api.answers import Answer
from checkpoints.web.api.endpoint import Endpoint, route
from checkpoints.web.api.fields import Choice, Shape, Text, Time, UserId, shape
from records.api.holds import REASON
from records.queries.erasure import Scope, Subject
from records.services import erasure
from tenants.access import find_tenant


class PreviewedRunData(TypedDict):
    run_id: UUID
    held_by: list[UUID]


class ErasurePreviewData(TypedDict):
    previewed_at: datetime
    runs: list[PreviewedRunData]
    pinned_keys: int


class RunErasure(Endpoint):
    @route(body=REASON, answers={202: JobData})
    def post(self, run_id: UUID, reason: str) -> Answer:
        """Erase a run and its forks, once a second person approves"""
        run = find_run(self.actor, run_id)
        return Answer(erasure.request_run_erasure(run, actor=self.actor, reason=reason), 202)


def _whom(name: str, *required: str, **more: Any) -> Shape:
    scope = Choice([Scope.CUSTOMER.value, Scope.USER.value])
    agent = Text(help_text="Only this agent's runs")
    return shape(
        name, "scope", "reference", *required, scope=scope, reference=UserId(), agent=agent, **more
    )


def _subject(whom: dict[str, str]) -> Subject:
    if whom.get("agent") == "":
        raise Invalid.field("agent", "This is empty. Name an agent, or leave it out to mean all.")
    return Subject(**whom)


class ErasurePreviews(Endpoint):
    @route(body=_whom("ErasureSubject"), answers={200: ErasurePreviewData})
    def post(self, slug: str, **whom: str) -> Answer:
        """See which runs the erasure of a customer or a user would cover"""
        tenant = find_tenant(self.actor, slug)
        preview = erasure.preview_erasure(tenant, _subject(whom), actor=self.actor)
        runs = [
            PreviewedRunData(run_id=run.id, held_by=[hold.id for hold in holds])
            for run, holds in preview.runs
        ]
        return Answer(
            ErasurePreviewData(previewed_at=preview.at, runs=runs, pinned_keys=preview.pinned_keys)
        )


class Erasures(Endpoint):
    @route(
        body=_whom("NewErasure", "reason", reason=Text(), previewed_at=Time()),
        answers={202: JobData},
    )
    def post(
        self, slug: str, reason: str, previewed_at: datetime | None = None, **whom: str
    ) -> Answer:
        """Erase a customer or a user, once a second person approves

        It covers the runs that you can see. The job's items say what became of each.
        """
        job = erasure.request_erasure(
            find_tenant(self.actor, slug),
            _subject(whom),
            actor=self.actor,
            reason=reason,
            previewed_at=previewed_at,
        )
        return Answer(job, 202)
