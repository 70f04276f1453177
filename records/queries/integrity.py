"""Whether a log is sealed and whole, as far as one person may be told."""

from dataclasses import dataclass
from uuid import UUID

from django.db.models import Subquery
from django.utils import timezone

from audit.models import Log, Seal, Stream
from audit.seals.sealing import OVERDUE_AFTER
from audit.seals.trees import last_seal
from checkpoints.models import Run
from records.models import Verification
from records.queries.log import hidden_jobs
from tenants.models import Person, Tenant


@dataclass(frozen=True)
class Damage:
    text: str
    run: Run | None


@dataclass(frozen=True)
class IntegrityStatus:
    seal: Seal | None
    sealing_trouble: str
    under_way: Verification | None
    last: Verification | None
    damage: list[Damage]

    @property
    def is_partial(self) -> bool:
        """There is more damage, which this person may not see or which was too much to keep."""
        return self.last is not None and len(self.damage) < self.last.damage_count

    @property
    def seal_is_overdue(self) -> bool:
        return self.seal is not None and timezone.now() - self.seal.at > OVERDUE_AFTER


def newest_seal(log: Log) -> Seal | None:
    return next(filter(None, map(last_seal, log.origins.order_by("-number"))), None)


def alarms(tenant: Tenant) -> tuple[bool, str]:
    """Whether the last verification found damage, and why sealing fails if it does. One query."""
    last = Verification.objects.filter(log=tenant.log_id).ended().values("damage_count")[:1]
    log = Log.objects.filter(id=tenant.log_id).annotate(damage_count=Subquery(last))
    damage_count, trouble = log.values_list("damage_count", "sealing_trouble").get()
    return bool(damage_count), trouble


def integrity_status(person: Person, tenant: Tenant) -> IntegrityStatus:
    log = Log.objects.get(id=tenant.log_id)
    # Query in this order, so that a verification which ends meanwhile is not missed by both.
    under_way = log.verifications.filter(ended_at=None).first()
    last = Verification.objects.filter(log=log).ended().first()
    damage = _damage_for(person, tenant, last.damage) if last and last.damage else []
    return IntegrityStatus(newest_seal(log), log.sealing_trouble, under_way, last, damage)


def _damage_for(person: Person, tenant: Tenant, found: list[list[str]]) -> list[Damage]:
    """Damage in a run is named only to those who see the run.

    A run that is gone may have been restricted, so it is named to nobody. Nor is a job that is
    hidden because of a restricted run.
    """
    ids = {UUID(stream_id) for _, stream_id in found if stream_id}
    seen = Run.objects.visible_to(person).filter(tenant=tenant, stream__in=ids)
    runs = {str(run.stream_id): run for run in seen}
    others = Stream.objects.filter(log=tenant.log_id, id__in=ids, run=None).exclude(kind="run")
    readable = {None, *runs, *map(str, others.values_list("id", flat=True))}
    hidden = list(map(str, hidden_jobs(person, tenant).values_list("id", flat=True)))
    return [
        Damage(text, runs.get(stream_id))
        for text, stream_id in found
        if stream_id in readable and not any(job_id in text for job_id in hidden)
    ]


def owner_of(stream_id: UUID) -> str:
    """For the command line. A run goes by its id, since its name may say whom it concerns."""
    streams = Stream.objects.filter(id=stream_id)
    owners = streams.values_list("run", "agent__name", "membership__person__username", "tenant")
    run, agent, person, tenant = owners.first() or (None,) * 4
    named = {f"run {run}": run, f"agent {agent}": agent, f"person {person}": person}
    named["the tenant's own stream"] = tenant
    return next((name for name, owner in named.items() if owner), f"stream {stream_id}")
