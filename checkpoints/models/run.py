import uuid
from datetime import datetime, timedelta
from typing import Any, Self

from django.apps import apps
from django.conf import settings
from django.db import models
from django.db.models import Case, Exists, OuterRef, Q, Subquery, When
from django.db.models.lookups import Exact
from django.utils import timezone
from guardian.models import UserObjectPermissionBase

from audit.content import EncryptedBytes, EncryptedText
from audit.models import Entry, Stream
from audit.references import ReferenceField
from audit.statements import Write, updating
from checkpoints.events import Event
from tenants.access import Caller, Right, tenant_ids_with
from tenants.models import Agent, AgentKey, Tenant

DEFAULT_RUN = "default"
SEE_RESTRICTED = "see_restricted"
_NAMESAKE = "fork-"
_SET_BY_TRANSITIONS = frozenset({"status", "lease", "woken", "resume_required"})
_PAUSES_AND_STEPS = [
    event.value
    for event in (Event.RUN_PAUSED, Event.RUN_RESUMED, Event.CHECKPOINT_SAVED, Event.ROLLED_BACK)
]


def quiet_timeout() -> timedelta:
    """How long a run or an action may stand still before a person is told."""
    return timedelta(seconds=settings.QUIET_AFTER_SECONDS)


def visible_runs(actor: Caller, through: str = "", *, with_replays: bool = False) -> Q:
    """The one rule for who sees a run. `through` is the path to the run, such as `run__`.

    People get replays' forks only `with_replays`, which is for look-ups by id and for a run's
    family. No list, search or figure then needs to know of replays.
    """
    seen = permitted_runs(actor, through) & ~Q(**{f"{through}status": Run.Status.ERASED})
    if with_replays or isinstance(actor, AgentKey):
        return seen
    return seen & Q(**{f"{through}replay": None})


def permitted_runs(actor: Caller, through: str = "") -> Q:
    """Like `visible_runs`, but with erased runs and replays' forks, for entries and receipts.

    A replay's key reaches only that replay's forks, and no other key reaches those.
    """

    def where(**conditions: object) -> Q:
        return Q(**{through + name: value for name, value in conditions.items()})

    if isinstance(actor, AgentKey):
        if actor.is_spent:
            return where(id__in=[])
        return where(agent=actor.agent_id, replay=actor.replay_id) & (
            where(user_id=actor.user_id) if actor.user_id else Q()
        )
    granted = RunGrant.objects.filter(user=actor).values("content_object")
    in_tenant = where(tenant__in=tenant_ids_with(actor, Right.READ))
    return in_tenant & (where(restricted=False) | where(id__in=granted))


def shared_runs(key: AgentKey) -> Q:
    """Other agents' runs whose checkpoints this key may read, and may do nothing else with."""
    if key.replay_id:
        return Q(id__in=[])
    peers = Agent.objects.filter(networks__agents=key.agent_id).exclude(id=key.agent_id)
    return Q(
        Q(user_id=key.user_id) if key.user_id else Q(),
        tenant=key.agent.tenant_id,
        agent__in=peers,
        replay=None,
        restricted=False,
        status__in=[Run.Status.RUNNING, Run.Status.FAILED, Run.Status.FINISHED],
    )


def namesake_id(name: str) -> uuid.UUID | None:
    """The id in a name of the kind that `Run.name_for_agent` makes up."""
    try:
        return uuid.UUID(name.removeprefix(_NAMESAKE)) if name.startswith(_NAMESAKE) else None
    except ValueError:
        return None


def runs_named(actor: Caller, name: str | None) -> Q:
    """The runs that the actor knows by this name. None means "any"."""
    if name is None:
        return Q()
    if not isinstance(actor, AgentKey):
        return Q(name=name)
    by_id = Q(id=run_id, namesake__gt=0) if (run_id := namesake_id(name)) else Q()
    return Q(name=name, namesake=0) | by_id


def _has(model: str, **conditions: object) -> Exists:
    rows = apps.get_model("checkpoints", model).objects
    return Exists(rows.filter(run=OuterRef("pk"), **conditions))


def is_waiting() -> Q:
    return Q(_has("Review", status="pending"), status=Run.Status.RUNNING)


def is_ready() -> Q:
    resume_pending = _has("Review", status="pending", kind="resume")
    return Q(~resume_pending, status=Run.Status.RUNNING, woken=True)


def is_paused() -> Q:
    """Whether a graph stands at an `interrupt()` of its own, which only its app can answer."""
    entries = Entry.objects.filter(stream=OuterRef("stream"), event__in=_PAUSES_AND_STEPS)
    last = Subquery(entries.order_by("-seq").values("event")[:1])
    return Q(Exact(last, Event.RUN_PAUSED.value), status=Run.Status.RUNNING)


def is_quiet(long_ago: datetime | None = None) -> Q:
    return Q(
        ~_has("Review", status="pending"),
        ~_has("Action", status__in=["approved", "released"]),
        status=Run.Status.RUNNING,
        expects_finish=True,
        woken=False,
        last_call_at__lte=long_ago or timezone.now() - quiet_timeout(),
    )


class RunQuerySet(models.QuerySet["Run"]):
    def visible_to(self, actor: Caller, *, with_replays: bool = False) -> Self:
        return self.filter(visible_runs(actor, with_replays=with_replays))

    def with_status_flags(self, long_ago: datetime | None = None) -> Self:
        """Add `waiting`, `ready`, `quiet` and `paused`, which follow from the run's other rows."""
        return self.annotate(
            waiting=is_waiting(), ready=is_ready(), quiet=is_quiet(long_ago), paused=is_paused()
        )

    def damaged(self) -> Self:
        return self.filter(damaged_at__isnull=False)

    def failed_not_dismissed(self) -> Self:
        return self.filter(status=Run.Status.FAILED, failure_dismissed=False)


class Run(models.Model):
    class Status(models.TextChoices):
        RUNNING = "running"
        STOPPED = "stopped"
        FAILED = "failed"
        FINISHED = "finished"
        ERASED = "erased"

    WAITING = "waiting"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    tenant = models.ForeignKey(Tenant, models.PROTECT, related_name="runs", db_index=False)
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="runs", db_index=False)
    user_id = ReferenceField()
    name = ReferenceField()
    stream = models.OneToOneField(Stream, models.PROTECT, related_name="run")
    forked_from = models.ForeignKey("Checkpoint", models.PROTECT, null=True, related_name="forks")
    # The run at the root of a fork's family, which is restricted, held and erased together.
    origin = models.ForeignKey("self", models.PROTECT, null=True, related_name="descendants")
    # Set for a fork that a replay made.
    replay = models.ForeignKey(
        "Replay", models.PROTECT, null=True, related_name="forks", db_index=False
    )

    # Invisible to people without a `RunGrant`.
    restricted = models.BooleanField(default=False)
    # Above 0 if a person gave this fork the name of a run that they must not learn of.
    namesake = models.PositiveIntegerField(default=0)

    status = models.CharField(max_length=20, choices=Status, default=Status.RUNNING)
    lease = models.UUIDField(null=True)
    woken = models.BooleanField(default=False)
    resume_required = models.BooleanField(default=False)
    expects_finish = models.BooleanField(default=False)
    agent_retries = models.PositiveSmallIntegerField(default=0)
    failure_dismissed = models.BooleanField(default=False)

    # Unindexed, so that PostgreSQL can update the row in place on every save. A constraint would
    # then read all runs for each deleted checkpoint, so it is verification that checks this column.
    head = models.ForeignKey(
        "Checkpoint",
        models.DO_NOTHING,
        null=True,
        related_name="+",
        db_index=False,
        db_constraint=False,
    )
    # The newest checkpoint's `seq`. It exceeds `head.seq` while a framework is inside a subgraph.
    head_seq = models.PositiveIntegerField(default=0)
    # The first values of these two tags, which every list shows.
    customer = ReferenceField(blank=True)
    case = ReferenceField(blank=True)
    holds_card_data = models.BooleanField(default=False)
    encrypted_plan = models.BinaryField(default=b"")
    encrypted_error = models.BinaryField(default=b"")
    # A JSON list of what `runs.services.secrets` has found, which `visibility.masking` hides.
    encrypted_secret_list = models.BinaryField(default=b"")
    # Set by a migration, until the upgrade has read what the run stored before.
    learning_due = models.BooleanField(default=False)

    created_at = models.DateTimeField(default=timezone.now)
    last_call_at = models.DateTimeField(default=timezone.now)
    ended_at = models.DateTimeField(null=True)
    # When a verification last found that it differs from its log. None once one has passed it.
    damaged_at = models.DateTimeField(null=True)

    plan = EncryptedBytes(associated_data="run {id} plan")
    error = EncryptedText(associated_data="run {id} error")
    secret_list = EncryptedBytes(associated_data="run {id} secret_list")

    # True only on the instance that `start_run` has just created.
    just_started = False

    # Set by `with_status_flags`.
    waiting: bool
    ready: bool
    quiet: bool
    paused: bool

    objects = RunQuerySet.as_manager()

    class Meta:
        default_permissions = ()
        permissions = [(SEE_RESTRICTED, "Can see this restricted run")]
        constraints = [
            models.UniqueConstraint(
                fields=["agent", "user_id", "name", "namesake"], name="run_name"
            ),
        ]
        indexes = [
            models.Index(fields=["tenant", "created_at"], name="run_by_age"),
            models.Index(fields=["tenant", "status"], name="run_by_status"),
            # A chat is never finished, so most running runs can never be quiet.
            models.Index(
                fields=["tenant", "status"],
                condition=Q(expects_finish=True),
                name="run_expecting_finish",
            ),
            models.Index(fields=["tenant", "user_id"], name="run_by_user"),
            models.Index(fields=["agent"], condition=Q(woken=True), name="run_woken"),
            models.Index(
                fields=["replay", "restricted"],
                condition=Q(replay__isnull=False),
                name="run_by_replay",
            ),
            models.Index(
                fields=["created_at"], condition=Q(learning_due=True), name="run_learning_due"
            ),
            models.Index(
                fields=["damaged_at"], condition=Q(damaged_at__isnull=False), name="run_damaged"
            ),
        ]

    def get_absolute_url(self) -> str:
        return f"/runs/{self.id}/"

    @property
    def log_url(self) -> str:
        return f"/log/?run={self.id}"

    @property
    def shown_status(self) -> str:
        """The status as pages and the API give it. Needs `with_status_flags`."""
        return self.WAITING if self.waiting else self.status

    @property
    def name_for_agent(self) -> str:
        """The name the agent uses. A fork that shares a restricted run's name goes by its id."""
        return f"{_NAMESAKE}{self.id}" if self.namesake else self.name

    @property
    def has_ended(self) -> bool:
        return self.status in (self.Status.FINISHED, self.Status.FAILED)

    def family(self) -> RunQuerySet:
        """This run, the run it stems from, and all their forks."""
        root = self.origin_id or self.id
        return Run.objects.filter(Q(id=root) | Q(origin=root))

    def visible_family(self, actor: Caller) -> RunQuerySet:
        # Given the plain condition, SQLite would go through all the tenant's runs by their index.
        return self.family().filter(Case(When(visible_runs(actor), then=True), default=False))

    def filings(self) -> dict[str, list[str]]:
        """Every customer and case that it is filed under, each kind in the order they came."""
        tags = self.tags.order_by("id")
        return {
            name: [tag.value for tag in tags.filter(name=name)] for name in ("customer", "case")
        }

    def change(self, **fields: object) -> None:
        """Write just these fields. Here and in each transition, the caller holds the run's lock."""
        assert _SET_BY_TRANSITIONS.isdisjoint(fields), "Use one of the transitions below."
        self._write(**fields)

    def handing_over(self, now: datetime) -> Write | None:
        """Give the run to a worker under a new lease. The caller writes this with its entry."""
        lease = uuid.uuid4()
        return updating(self, lease=lease, woken=False, resume_required=False, last_call_at=now)

    def end_lease(self) -> None:
        self._write(lease=None)

    def wake(self, *, only_if: bool = True) -> None:
        """Offer the run to the workers. Where `only_if` is false, an earlier offer ends too."""
        self._write(woken=only_if)

    def stop(self) -> None:
        """Lock the agent out. After the stop is lifted, it must resume to learn the run's state."""
        self._write(
            status=self.Status.STOPPED,
            lease=None,
            woken=False,
            resume_required=True,
            ended_at=None,
            encrypted_error=b"",
        )

    def lift_stop(self) -> None:
        self._write(status=self.Status.RUNNING)

    def end(self, *, failed: bool, error: str) -> None:
        self.error, now = error, timezone.now()
        self._write(
            status=self.Status.FAILED if failed else self.Status.FINISHED,
            encrypted_error=self.encrypted_error,
            lease=None,
            woken=False,
            failure_dismissed=False,
            ended_at=now,
            last_call_at=now,
        )

    def retry(self, *, by_agent: bool) -> None:
        self._write(
            status=self.Status.RUNNING,
            woken=True,
            agent_retries=self.agent_retries + by_agent,
            encrypted_error=b"",
            ended_at=None,
        )

    def erase(self) -> None:
        self._write(name=str(self.id), **BLANK_RUN)

    def _write(self, **fields: object) -> None:
        for name, value in fields.items():
            setattr(self, name, value)
        self.save(update_fields=fields)


# What erasure leaves in a run's row, and what verification expects to find there.
BLANK_RUN = {
    "status": Run.Status.ERASED,
    # No call can name an empty `user_id`, so the run's name is free again.
    "user_id": "",
    "customer": "",
    "case": "",
    "encrypted_plan": b"",
    "encrypted_error": b"",
    "encrypted_secret_list": b"",
    "head": None,
    "forked_from": None,
    "lease": None,
    "woken": False,
    "holds_card_data": False,
}


class PartOfRun:
    """For a model with a `run`, whose stream holds its entries and the key to its content."""

    @property
    def stream(self: Any) -> Stream:
        run: Run = self.run
        return run.stream


class RunGrant(UserObjectPermissionBase):
    """Guardian's table of who may see a restricted run."""

    content_object = models.ForeignKey(Run, models.CASCADE, related_name="grants")


class RunTag(models.Model):
    """A tag value that a run has carried, kept beside the checkpoints for searching."""

    run = models.ForeignKey(Run, models.PROTECT, related_name="tags", db_index=False)
    name = ReferenceField()
    value = ReferenceField()
    first_seq = models.PositiveIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "name", "value"], name="run_tag")]
        indexes = [models.Index(fields=["name", "value"], name="tag_by_value")]
