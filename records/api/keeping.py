"""Holds, erasure and retention."""

from datetime import datetime
from typing import Any, TypedDict
from uuid import UUID

from django.conf import settings

from audit.refusals import Invalid
from checkpoints import models
from checkpoints.api.answers import Answer
from checkpoints.api.endpoint import Endpoint, route
from checkpoints.api.fields import Choice, Json, Shape, Text, Time, UserId, shape
from checkpoints.api.paging import list_filters, paged
from checkpoints.api.presenting import present
from checkpoints.api.shapes import JobData
from checkpoints.queries.finding import find_hold, find_run, holds_for
from checkpoints.queries.masking import fetch_secrets_of_holds, masked
from checkpoints.reading.values import Number, load
from checkpoints.services.viewing import log_listing, view_run
from records.queries.erasure import Scope, Subject
from records.queries.holds import REFERENCES, holds_on, root_of
from records.queries.retention import Periods
from records.services import erasing, holding, retaining
from tenants.access import Caller, Right, find_tenant, require
from tenants.models import Tenant

REASON = shape("GivenReason", "reason", reason=Text())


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
    url: str


class PreviewedRunData(TypedDict):
    run_id: UUID
    held_by: list[UUID]


class ErasurePreviewData(TypedDict):
    previewed_at: datetime
    runs: list[PreviewedRunData]
    pinned_keys: int


class RetentionData(TypedDict):
    version: int
    days: int | None
    overrides: dict[str, int | None]


class AgentEffectData(TypedDict):
    agent: str
    days: int | None
    removed: int
    unfinished: int
    held: int


class RetentionPreviewData(TypedDict):
    agents: list[AgentEffectData]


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
        "url": settings.WAYPOST_URL + hold.get_absolute_url(),
    }


class RunHolds(Endpoint):
    @route(filters=list_filters("RunHoldFilters"), answers={200: list[HoldData]})
    def get(self, run_id: UUID, **paging: Any) -> Answer:
        """List the holds that keep a run, those on its cases and customers too"""
        run = find_run(self.actor, run_id)
        view_run(run, actor=self.actor, right=Right.READ_LOG)
        ids = [hold.id for hold in holds_on(run.tenant_id, [run]).get(root_of(run), [])]
        holds = holds_for(self.actor).filter(id__in=ids)
        return Answer(paged(self.request, holds, "placed_at", **paging))

    @route(body=REASON, answers={201: HoldData})
    def post(self, run_id: UUID, reason: str) -> Answer:
        """Put a run and its forks on hold"""
        run = find_run(self.actor, run_id)
        return Answer(holding.hold_run(run, actor=self.actor, reason=reason), 201)


class Holds(Endpoint):
    @route(
        filters=list_filters("HoldFilters", status=Choice(["in_force", "released"])),
        answers={200: list[HoldData]},
    )
    def get(self, slug: str, status: str = "", **paging: Any) -> Answer:
        """List holds, newest first"""
        tenant = find_tenant(self.actor, slug)
        require(self.actor, Right.READ_LOG, tenant.id)
        holds = holds_for(self.actor).filter(tenant=tenant)
        if status:
            holds = holds.filter(released_at__isnull=status == "in_force")
        page = paged(self.request, holds, "-placed_at", **paging)
        fetch_secrets_of_holds(page.rows)
        log_listing(page.rows, "a list of holds", actor=self.actor)
        return Answer(page)

    @route(
        body=shape(
            "NewHold",
            *("scope", "reference", "reason"),
            scope=Choice([scope.value for scope in REFERENCES]),
            reference=UserId(),
            reason=Text(),
        ),
        answers={201: HoldData},
    )
    def post(self, slug: str, **body: str) -> Answer:
        """Put a case or a customer on hold, with its later runs"""
        tenant = find_tenant(self.actor, slug)
        return Answer(holding.hold_reference(tenant, actor=self.actor, **body), 201)


class Hold(Endpoint):
    @route(answers={200: HoldData})
    def get(self, hold_id: UUID) -> Answer:
        """Read a hold"""
        hold = find_hold(self.actor, hold_id)
        holding.view_hold(hold, actor=self.actor)
        return Answer(hold)


class Release(Endpoint):
    @route(body=REASON, answers={200: HoldData})
    def post(self, hold_id: UUID, reason: str) -> Answer:
        """Release a hold"""
        hold = find_hold(self.actor, hold_id)
        return Answer(holding.release_hold(hold, actor=self.actor, reason=reason))


class RunErasure(Endpoint):
    @route(body=REASON, answers={202: JobData})
    def post(self, run_id: UUID, reason: str) -> Answer:
        """Erase a run and its forks, once a second person approves"""
        run = find_run(self.actor, run_id)
        return Answer(erasing.request_run_erasure(run, actor=self.actor, reason=reason), 202)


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
        preview = erasing.preview_erasure(tenant, _subject(whom), actor=self.actor)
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
        job = erasing.request_erasure(
            find_tenant(self.actor, slug),
            _subject(whom),
            actor=self.actor,
            reason=reason,
            previewed_at=previewed_at,
        )
        return Answer(job, 202)


def _periods_shape(name: str, **more: Any) -> Shape:
    days = Json(help_text="Days after a run's last activity. Null keeps runs for ever.")
    overrides = Json(help_text="The same by agent name, for the agents that differ")
    return shape(name, "days", days=days, overrides=overrides, **more)


def _periods(tenant: Tenant, days: bytes, overrides: bytes = b"{}") -> Periods:
    if not isinstance(by_agent := load(overrides), dict):
        raise Invalid.field("overrides", "Give an object from agents' names to days.")
    checked = {name: _days("overrides", each) for name, each in by_agent.items()}
    return retaining.checked_periods(tenant, _days("days", load(days)), checked)


def _days(field: str, value: object) -> int | None:
    if isinstance(value, Number) and value.text.isdecimal() and len(value.text) < 10:
        return int(value.text)
    if value is not None:
        raise Invalid.field(field, f"{retaining.DAYS_WANTED}, or null to keep runs for ever.")
    return None


class Retention(Endpoint):
    @route(answers={200: RetentionData})
    def get(self, slug: str) -> Answer:
        """Read how long runs are kept"""
        tenant = find_tenant(self.actor, slug)
        retention = retaining.view_retention(tenant, actor=self.actor)
        periods = Periods.of(retention)
        agents = tenant.agents.filter(id__in=list(periods.overrides))
        overrides = {agent.name: periods.days_for(agent.id) for agent in agents}
        version = retention.version if retention else 0
        return Answer(RetentionData(version=version, days=periods.days, overrides=overrides))

    @route(body=_periods_shape("NewRetention", reason=Text()), answers={202: JobData})
    def put(self, slug: str, reason: str = "", **sent: bytes) -> Answer:
        """Change how long runs are kept, once a second person approves"""
        tenant = find_tenant(self.actor, slug)
        require(self.actor, Right.ADMINISTER, tenant.id)
        periods = _periods(tenant, **sent)
        job = retaining.propose_retention(tenant, periods, actor=self.actor, reason=reason)
        return Answer(job, 202)


class RetentionPreviews(Endpoint):
    @route(body=_periods_shape("DraftRetention"), answers={200: RetentionPreviewData})
    def post(self, slug: str, **sent: bytes) -> Answer:
        """Count the runs that a retention would remove now, leaving out restricted ones"""
        tenant = find_tenant(self.actor, slug)
        require(self.actor, Right.APPROVE_CHANGE, tenant.id)
        effects = retaining.preview_retention(tenant, _periods(tenant, **sent), actor=self.actor)
        agents = [
            AgentEffectData(
                agent=each.agent.name,
                days=each.days,
                removed=each.removed,
                unfinished=each.unfinished,
                held=each.held,
            )
            for each in effects
        ]
        return Answer(RetentionPreviewData(agents=agents))
