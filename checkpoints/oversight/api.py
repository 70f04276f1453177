"""Quality samples, and the policy's draw among freed actions."""

from datetime import datetime
from typing import Annotated, TypedDict
from uuid import UUID

from django.conf import settings

from checkpoints.gate.queries.draws import published_seed
from checkpoints.gate.services.quality_checks import mark_action
from checkpoints.models import ActionDraw
from checkpoints.oversight.queries.draws import draws_for, result_of
from checkpoints.oversight.services import sample_selection
from checkpoints.search.queries.selections import select_ids
from checkpoints.visibility.lookups import find_action
from checkpoints.visibility.masking import masked
from checkpoints.visibility.read_log import log_listing
from checkpoints.web.api.answers import Answer
from checkpoints.web.api.endpoint import Endpoint, route
from checkpoints.web.api.presenters import present
from tenants.access import Caller, Right, find_tenant, require
from tenants.models import Person


class SampleData(TypedDict):
    sample_id: UUID
    seed: str
    population: list[UUID]
    run_ids: list[UUID]
    url: str


class Samples(Endpoint):
    @route(body="NewSample", answers={201: SampleData})
    def post(self, slug: str, *, run_ids: list[UUID], size: int) -> Answer:
        """Draw a quality sample from a list of runs

        The sample is the ids in `population` for which the SHA-256 of `seed:id` is lowest.
        """
        tenant = find_tenant(self.actor, slug)
        require(self.actor, Right.CHECK_QUALITY, tenant.id)
        selection = select_ids(tenant, self.actor, run_ids)
        sample = sample_selection(selection, actor=self.actor, size=size)
        data = SampleData(
            sample_id=sample.id,
            seed=sample.seed,
            population=[*map(UUID, sample.population.split())],
            run_ids=list(sample.drawn.order_by("position").values_list("run", flat=True)),
            url=settings.WAYPOST_URL + sample.get_absolute_url(),
        )
        return Answer(data, 201)


class DrawData(TypedDict):
    action_id: UUID
    run_id: UUID
    freed_at: datetime
    basis_points: int
    seed: str | None
    drawn: bool
    result: str


@present.register
def _draw(draw: ActionDraw, actor: Caller) -> DrawData:
    return {
        "action_id": draw.id,
        "run_id": draw.run_id,
        "freed_at": draw.created_at,
        "basis_points": draw.basis_points,
        "seed": published_seed(draw.tenant.log, draw.day),
        "drawn": draw.drawn,
        "result": result_of(draw.drawn, draw.run.status, vars(draw)["passed"]),
    }


class Draws(Endpoint):
    @route(answers={200: list[DrawData]})
    def get(
        self,
        slug: str,
        *,
        drawn: bool | None = None,
        since: Annotated[datetime | None, "Freed at or after this"] = None,
        until: Annotated[datetime | None, "Freed before this"] = None,
    ) -> Answer:
        """List the freed actions that had a chance of a quality check, newest first

        One is drawn if the first 12 hex digits of the SHA-256 of `seed:action_id`, modulo 10,000,
        are below `basis_points`. `seed` is null until its day is over in UTC. `result` is
        `not_drawn`, `to_check`, `passed`, `failed` or `erased`.
        """
        tenant = find_tenant(self.actor, slug)
        require(self.actor, Right.READ_LOG, tenant.id)
        assert isinstance(self.actor, Person)
        draws = draws_for(self.actor, tenant, since, until).select_related("run")
        draws = draws if drawn is None else draws.filter(drawn=drawn)
        page = self.paged(draws.prefetch_related("tenant__log"), "-created_at")
        log_listing([each.run for each in page.rows], "the draw of freed actions", actor=self.actor)
        return Answer(page)


class MarkData(TypedDict):
    action_id: UUID
    passed: bool
    reason: str
    by: str
    at: datetime


class QualityMarks(Endpoint):
    @route(body="NewQualityMark", answers={201: MarkData})
    def post(self, action_id: UUID, *, passed: bool, reason: str) -> Answer:
        """Pass or fail an action that was drawn for a quality check

        The last mark counts.
        """
        action = find_action(self.actor, action_id)
        mark = mark_action(action, actor=self.actor, passed=passed, reason=reason)
        data = MarkData(
            action_id=action.id,
            passed=passed,
            reason=masked(mark.reason),
            by=mark.person.username,
            at=mark.created_at,
        )
        return Answer(data, 201)
