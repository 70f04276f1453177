"""The subject of an erasure, and the tombstones and notes that an erasure leaves."""

import json
from dataclasses import asdict, dataclass

from django.db import models
from django.db.models import Q, QuerySet
from django.db.models.functions import Coalesce

from checkpoints.models import Job, Run, Tombstone
from checkpoints.models.run import permitted_runs, visible_runs
from checkpoints.search.queries.references import filed_under
from records.models import LeftOut
from records.queries.holds import with_families
from records.queries.retention import Periods, current_retention, due_roots
from tenants.models import AgentKey, Person, Tenant


class Scope(models.TextChoices):
    CUSTOMER = "customer", "customer"
    USER = "user_id", "user"
    RUN = "run", "run"


@dataclass(frozen=True)
class Subject:
    scope: str
    # A run's id, a `user_id` or a customer. Empty in a receipt.
    reference: str = ""
    # Each agent has its own terms, so one `user_id` may stand for different people.
    agent: str = ""

    @classmethod
    def of(cls, job: Job) -> "Subject | None":
        return cls(**json.loads(job.request)) if job.request else None

    @property
    def noun(self) -> str:
        return Scope(self.scope).label

    def as_request(self) -> bytes:
        return json.dumps(asdict(self)).encode()

    def runs(self, among: QuerySet[Run]) -> QuerySet[Run]:
        """The subject's runs, with their forks and the runs that they were forked from."""
        named = among.filter(agent__name=self.agent) if self.agent else among
        if self.scope == Scope.RUN:
            return with_families(among, named.filter(id=self.reference))
        return with_families(among, filed_under(named, self.scope, self.reference))

    def pinned_keys(self, tenant: Tenant) -> QuerySet[AgentKey]:
        keys = AgentKey.objects.filter(agent__tenant=tenant, user_id=self.reference)
        keys = keys.filter(agent__name=self.agent) if self.agent else keys
        return keys if self.scope == Scope.USER else keys.none()


def tombstones_for(person: Person, tenant: Tenant) -> QuerySet[Tombstone]:
    tombstones = Tombstone.objects.filter(permitted_runs(person, "run__"), run__tenant=tenant)
    return tombstones.select_related("run__agent", "run__stream").order_by("-erased_at", "run")


def left_out_for(person: Person, tenant: Tenant) -> QuerySet[LeftOut]:
    left_out = LeftOut.objects.filter(visible_runs(person, "run__"), run__tenant=tenant)
    return (
        _still_valid(left_out, tenant).select_related("run__agent", "job").order_by("-created_at")
    )


def last_left_out(run: Run) -> LeftOut | None:
    notes = run.left_out.select_related("job")
    return _still_valid(notes, run.tenant).order_by("created_at").last() if notes.exists() else None


def _still_valid(notes: QuerySet[LeftOut], tenant: Tenant) -> QuerySet[LeftOut]:
    """Drop a retention's note once its run is active again, or the period has changed."""
    if (retention := current_retention(tenant)) is None:
        return notes
    roots = notes.values(root=Coalesce("run__origin", "run"))
    due = with_families(
        tenant.runs.all(), due_roots(tenant, Periods.of(retention)).filter(id__in=roots)
    )
    return notes.filter(Q(job__kind=Job.Kind.ERASURE) | Q(job=retention.job, run__in=due))
