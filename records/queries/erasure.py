"""The subject and the plan of an erasure, and the tombstones and notes that it leaves."""

import json
from collections import Counter
from collections.abc import Collection
from dataclasses import asdict, dataclass
from uuid import UUID

from django.db import models
from django.db.models import Q, QuerySet
from django.db.models.functions import Coalesce

from audit.models import Entry
from checkpoints.models import Job, JobItem, Run, Tombstone
from checkpoints.models.run import permitted_runs, visible_runs
from checkpoints.search.queries.references import filed_under
from records.events import Event
from records.models import LeftOut
from records.queries.holds import filings_by_run, holds_on, root_of, with_families
from records.queries.retention import Periods, current_retention, due_roots
from tenants.access import Caller
from tenants.models import AgentKey, Person, Tenant


class Scope(models.TextChoices):
    CUSTOMER = "customer", "customer"
    CASE = "case", "case"
    USER = "user_id", "user"
    RUN = "run", "run"


@dataclass(frozen=True)
class Subject:
    scope: str
    # A run's id, a `user_id`, a customer or a case. Empty in a receipt.
    reference: str = ""
    # Each agent has its own terms, so one `user_id` may stand for different people.
    agent: str = ""
    # The ids of the pinned keys that the request covers. None stands for all of the user's.
    pins: list[str] | None = None
    # The reference was typed without a reveal, so it found no run that masks it.
    without_reveal: bool = False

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
        keys = keys if self.pins is None else keys.filter(id__in=self.pins)
        return keys if self.scope == Scope.USER else keys.none()


@dataclass(frozen=True)
class Plan:
    """What an erasure would do now."""

    tenant: Tenant
    subject: Subject
    runs: list[Run]
    # By the root of each family that stays.
    kept: dict[UUID, JobItem.Outcome]
    asker: Caller

    def outcome_of(self, run: Run) -> JobItem.Outcome:
        return self.kept.get(root_of(run), JobItem.Outcome.ERASED)

    @property
    def going(self) -> list[Run]:
        return [run for run in self.runs if root_of(run) not in self.kept]


def filing_counts(runs: Collection[Run]) -> Counter[UUID]:
    """How many customers, cases and users each family has, by its root. This only ever grows."""
    roots = {run.id: root_of(run) for run in runs}
    return Counter(
        root for filing in filings_by_run(runs) for root in {roots[each] for each in filing.run_ids}
    )


def kept_families(
    tenant_id: UUID, runs: Collection[Run], job: Job | None = None
) -> dict[UUID, JobItem.Outcome]:
    """Why an erasure of these runs keeps a family, by its root. Without a job, for a preview."""
    roots = {root_of(run) for run in runs}
    found = Run.objects.filter(Q(id__in=roots) | Q(origin__in=roots))
    members = list(found.exclude(status=Run.Status.ERASED))
    items = {item.run_id: item for item in job.items.filter(run__in=found)} if job else {}
    listed = items.keys() if job else {run.id for run in runs}
    held, counts = holds_on(tenant_id, runs), filing_counts(members)
    kept = {}
    for run in members:
        # The items of a job that the first release queued have no count.
        approved = items[run.id].acknowledged if run.id in items else []
        if run.id not in listed or any(counts[root_of(run)] > each for each in approved):
            kept[root_of(run)] = JobItem.Outcome.GROWN
    locked_out = {root_of(run) for run in members if job and job.is_locked_out_of(run)}
    kept |= dict.fromkeys(locked_out, JobItem.Outcome.RESTRICTED)
    kept |= dict.fromkeys(held, JobItem.Outcome.HELD)
    for run in members:
        if run.id in items and (outcome := items[run.id].outcome) != JobItem.Outcome.PENDING:
            kept[root_of(run)] = JobItem.Outcome(outcome)
    return kept


def tombstones_for(person: Person, tenant: Tenant) -> QuerySet[Tombstone]:
    tombstones = Tombstone.objects.filter(permitted_runs(person, "run__"), run__tenant=tenant)
    return tombstones.select_related("run__agent", "run__stream").order_by("-erased_at", "run")


def left_out_for(person: Person, tenant: Tenant) -> QuerySet[LeftOut]:
    left_out = LeftOut.objects.filter(visible_runs(person, "run__"), run__tenant=tenant)
    notes = _still_valid(left_out, tenant).exclude(id__in=_confirming_a_guess(left_out, person))
    return notes.select_related("run__agent", "job").order_by("-created_at")


def _confirming_a_guess(notes: QuerySet[LeftOut], person: Person) -> list[UUID]:
    """The notes on runs that mask a reference which this person typed or approved."""
    own = notes.filter(
        Q(job__asked_by__in=person.account_ids) | Q(job__approved_by__in=person.account_ids),
        job__kind=Job.Kind.ERASURE,
    )
    entries = Entry.objects.filter(
        stream__in=own.values("run__stream"), event=Event.LEFT_OUT, subject_id__in=own.values("id")
    ).select_related("stream")
    masked = (entry.subject_id for entry in entries if entry.content.get("masks_the_reference"))
    return [*filter(None, masked)]


def last_left_out(run: Run) -> LeftOut | None:
    notes = run.left_out.select_related("job")
    return _still_valid(notes, run.tenant).order_by("created_at").last() if notes.exists() else None


def _still_valid(notes: QuerySet[LeftOut], tenant: Tenant) -> QuerySet[LeftOut]:
    """Drop a retention's note once its run is active or open again, or the period has changed."""
    if (retention := current_retention(tenant)) is None:
        return notes
    roots = notes.values(root=Coalesce("run__origin", "run"))
    due = with_families(
        tenant.runs.all(), due_roots(tenant, Periods.of(retention)).filter(id__in=roots)
    )
    return notes.filter(
        Q(job__kind=Job.Kind.ERASURE) | Q(job=retention.job, run__in=due, run__restricted=True)
    )
