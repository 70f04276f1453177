"""The actions in the policy's draw, as a person may see them."""

from datetime import datetime
from typing import Any

from django.db.models import QuerySet

from checkpoints.gate.queries.draws import with_results
from checkpoints.models import ActionDraw, Run
from checkpoints.models.run import permitted_runs
from tenants.models import Person, Tenant


def draws_for(
    person: Person, tenant: Tenant, since: datetime | None = None, until: datetime | None = None
) -> QuerySet[Any]:
    """Those of erased runs too, so that an erasure cannot hide that one was drawn."""
    span = {"created_at__gte": since, "created_at__lt": until}
    draws = ActionDraw.objects.filter(permitted_runs(person, "run__"), tenant=tenant)
    draws = draws.filter(**{bound: at for bound, at in span.items() if at})
    return with_results(draws).order_by("-created_at", "-id")


def result_of(drawn: bool, run_status: str, passed: bool | None) -> str:
    if not drawn:
        return "not_drawn"
    if run_status == Run.Status.ERASED:
        return "erased"
    return {True: "passed", False: "failed", None: "to_check"}[passed]
