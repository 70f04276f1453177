"""Have the background task make a tenant's search index anew."""

from uuid import UUID

from audit.actors import Actor
from audit.recording import record
from audit.transactions import service
from checkpoints.events import Event
from checkpoints.models import Run, SearchIndex
from checkpoints.runs.services.locks import lock_runs
from tenants.models import Tenant

_RUNS_AT_ONCE = 500


def rebuild_index(tenant: Tenant, *, actor: Actor) -> int:
    """How many runs are due. Each is found by its old index until its turn comes."""
    record(tenant.stream, Event.INDEX_REBUILT, actor=actor)
    ids = [*Run.objects.filter(tenant=tenant).values_list("id", flat=True)]
    return sum(_mark_due(ids[at : at + _RUNS_AT_ONCE]) for at in range(0, len(ids), _RUNS_AT_ONCE))


@service
def _mark_due(ids: list[UUID]) -> int:
    # The locks keep an erasure out, which would otherwise leave these rows behind.
    runs = lock_runs(Run.objects.filter(id__in=ids))
    rows = [
        SearchIndex(run_id=run.id, state=SearchIndex.State.DUE)
        for run in runs
        if run.status != Run.Status.ERASED
    ]
    SearchIndex.objects.bulk_create(
        rows, update_conflicts=True, unique_fields=["run"], update_fields=["state"]
    )
    return len(rows)
