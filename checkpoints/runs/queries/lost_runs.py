"""Recognise a run that began after the backup from which this database was recovered."""

from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet

from audit.keys.keyed_hashes import keyed_hash
from audit.models import Log, Stream
from audit.statements import prepared
from checkpoints.models import GapEvent, Recovery, Run, Tombstone
from tenants.models import Agent


def run_hash(log: Log, agent: Agent, user_id: str, name: str) -> str:
    """Uses the agent's name, since an agent created after the backup comes back with a new id."""
    return keyed_hash(log, "run", agent.name, user_id, name)


@prepared
def recoveries_of(tenant_id: UUID) -> QuerySet[Recovery]:
    return Recovery.objects.filter(tenant_id=tenant_id).order_by("created_at")


def recoveries_for(run: Run) -> list[Recovery]:
    """Its tenant's, read once for all that a claim asks about them."""
    if "recoveries" not in vars(run):
        vars(run)["recoveries"] = recoveries_of(run.tenant_id)
    found: list[Recovery] = vars(run)["recoveries"]
    return found


def gap_events(recoveries: list[Recovery]) -> QuerySet[GapEvent]:
    """Without those of erased runs."""
    erased = Tombstone.objects.filter(run=OuterRef("run_id"))
    return GapEvent.objects.filter(~Exists(erased), recovery__in=recoveries)


def lost_run_id(agent: Agent, user_id: str, name: str) -> UUID | None:
    """The id of a run of this name that a recovery lost, unless it has been started again."""
    if not recoveries_of(agent.tenant_id):
        return None
    events = GapEvent.objects.filter(run_hash=run_hash(agent.tenant.log, agent, user_id, name))
    lost = events.filter(~Exists(Stream.objects.filter(id=OuterRef("run_id"))))
    return lost.order_by("id").values_list("run_id", flat=True).last()
