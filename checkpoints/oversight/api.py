"""Quality samples."""

from typing import TypedDict
from uuid import UUID

from django.conf import settings

from checkpoints.oversight.services import sample_selection
from checkpoints.search.queries.selections import select_ids
from checkpoints.web.api.answers import Answer
from checkpoints.web.api.endpoint import Endpoint, route
from tenants.access import Right, find_tenant, require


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
