import json
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from datetime import timedelta
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from audit.models import Entry
from checkpoints.events import Event
from checkpoints.models import Job, Run
from records.events import Event as RecordEvent
from records.models import Retention
from records.queries.holds import held_roots, with_families
from records.reading.sentences import kind_of
from tenants.models import Agent, Person, Tenant

# The journal may lack a hold. Retention waits this long, and until the recovered state has ended.
PAUSE_AFTER_RECOVERY = timedelta(days=7)
# Reading, holding, exporting or replaying a run does not restart its retention period.
_ACTIVITY = [
    event.value
    for event in Event
    if kind_of(event.value) != "reads" and not event.value.startswith(("job.", "replay."))
]


@dataclass(frozen=True)
class Periods:
    """Days after a run's last activity. None keeps runs for ever."""

    days: int | None = None
    # By agent id.
    overrides: Mapping[str, int | None] = field(default_factory=dict)

    @classmethod
    def of(cls, retention: Retention | None) -> "Periods":
        return cls(retention.days, retention.overrides) if retention else cls()

    @classmethod
    def from_request(cls, request: bytes) -> "Periods":
        return cls(**json.loads(request))

    def as_request(self) -> bytes:
        return json.dumps(asdict(self)).encode()

    def days_for(self, agent_id: UUID) -> int | None:
        return self.overrides.get(str(agent_id), self.days)


def current_retention(tenant: Tenant) -> Retention | None:
    return tenant.retentions.order_by("-version").first()


def was_last_proposed(tenant: Tenant, periods: Periods, *, by: Person) -> bool:
    """Whether the newest proposal is the person's, asks for these periods, and still stands."""
    job = tenant.jobs.filter(kind=Job.Kind.RETENTION).order_by("-created_at").first()
    if job is None or job.status in (Job.Status.CANCELLED, Job.Status.FAILED):
        return False
    return job.asked_by_id == by.id and Periods.from_request(job.request) == periods


def is_paused(tenant: Tenant) -> bool:
    recoveries = tenant.log.entries.filter(
        leaf__origin__log=tenant.log, leaf__index=0, event=RecordEvent.ORIGIN_STARTED
    )
    is_recent = recoveries.filter(at__gt=timezone.now() - PAUSE_AFTER_RECOVERY).exists()
    return is_recent or tenant.recoveries.open().exists()


def due_roots(tenant: Tenant, periods: Periods) -> QuerySet[Run]:
    """The first run of each family in which nothing has happened for its period, held or not."""
    agents: dict[int, list[UUID]] = defaultdict(list)
    for agent_id in tenant.agents.values_list("id", flat=True):
        if days := periods.days_for(agent_id):
            agents[days].append(agent_id)
    due = Q(pk__in=[])
    for days, agent_ids in agents.items():
        since = timezone.now() - timedelta(days=days)
        activity = Entry.objects.filter(stream=OuterRef("stream"), at__gte=since)
        idle = Q(~Exists(activity.filter(event__in=_ACTIVITY)), last_call_at__lt=since)
        busy_forks = Run.objects.filter(~idle, origin=OuterRef("pk"), replay=None)
        due |= Q(idle, ~Exists(busy_forks), agent__in=agent_ids, created_at__lt=since)
    return tenant.runs.filter(due, origin=None).exclude(status=Run.Status.ERASED)


@dataclass(frozen=True)
class AgentEffect:
    agent: Agent
    days_now: int | None
    days: int | None
    removed: int
    # Of those removed, the ones that neither finished nor failed.
    unfinished: int
    held: int


@dataclass(frozen=True)
class Effect:
    agents: list[AgentEffect]
    # To count what goes with them, and never to show.
    removed: QuerySet[Run]


def effect_of(tenant: Tenant, periods: Periods) -> Effect:
    """Counts only, since admins read no runs. Restricted runs are in no count."""
    counted = tenant.runs.filter(restricted=False, replay=None)
    runs = with_families(counted, due_roots(tenant, periods))
    held, in_force = held_roots(tenant), Periods.of(current_retention(tenant))
    counts: dict[UUID, Counter[str]] = defaultdict(Counter)
    kept = []
    for run_id, origin, agent_id, ended_at in runs.values_list("id", "origin", "agent", "ended_at"):
        if (origin or run_id) in held:
            counts[agent_id]["held"] += 1
            kept.append(run_id)
        else:
            counts[agent_id].update(removed=1, unfinished=ended_at is None)
    agents = [
        AgentEffect(
            agent,
            in_force.days_for(agent.id),
            periods.days_for(agent.id),
            *(int(counts[agent.id][name]) for name in ("removed", "unfinished", "held")),
        )
        for agent in tenant.agents.order_by("name")
    ]
    return Effect(agents, runs.exclude(id__in=kept))
