"""Legal holds."""

from datetime import datetime
from typing import Any, TypedDict
from uuid import UUID

from django.conf import settings

from checkpoints import models
from checkpoints.runs.services.viewing import view_run
from checkpoints.visibility.lookups import find_hold, find_run, holds_for
from checkpoints.visibility.masking import fetch_secrets_of_holds, masked
from checkpoints.visibility.read_log import log_listing
from checkpoints.web.api.answers import Answer
from checkpoints.web.api.endpoint import Endpoint, route
from checkpoints.web.api.fields import Choice, Text, UserId, shape
from checkpoints.web.api.paging import list_filters, paged
from checkpoints.web.api.presenters import present
from records.queries.holds import REFERENCES, holds_on, root_of
from records.services.holds import hold_reference, hold_run, release_hold, view_hold
from tenants.access import Caller, Right, find_tenant, require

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
        return Answer(hold_run(run, actor=self.actor, reason=reason), 201)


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
        return Answer(hold_reference(tenant, actor=self.actor, **body), 201)


class Hold(Endpoint):
    @route(answers={200: HoldData})
    def get(self, hold_id: UUID) -> Answer:
        """Read a hold"""
        hold = find_hold(self.actor, hold_id)
        view_hold(hold, actor=self.actor)
        return Answer(hold)


class Release(Endpoint):
    @route(body=REASON, answers={200: HoldData})
    def post(self, hold_id: UUID, reason: str) -> Answer:
        """Release a hold"""
        hold = find_hold(self.actor, hold_id)
        return Answer(release_hold(hold, actor=self.actor, reason=reason))
