"""A tenant's actions by what is not encrypted. Each filter has an index that ends in the time."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Exists, F, OuterRef, Q, QuerySet, TextField
from django.db.models.functions import Cast

from checkpoints.content.display.visible_text import visible
from checkpoints.content.grounds.shown import LABELS
from checkpoints.content.masking.masker import Masker
from checkpoints.grounds.services.warning_bits import may_carry
from checkpoints.models import Action, Decision, Run
from checkpoints.models.run import visible_runs
from checkpoints.policy.rules import load_rules
from checkpoints.visibility.lookups import actions_for
from checkpoints.visibility.masking import secrets_among
from tenants.access import Caller
from tenants.models import Tenant

DISPUTED, EDITED, OVERRULED = "disputed", "edited", "rejected_or_edited"
STATUSES = {
    "done": "Done",
    Action.IN_PROGRESS: "In progress",
    Action.OUTCOME_UNKNOWN: "Unknown outcome",
    DISPUTED: "Two results",
    "waiting": "Needs approval",
    "approved": "Approved, not picked up",
    "failed": "Did not happen",
    "rejected": "Rejected",
    "denied": "Denied",
    "void": "Void",
    "dry_run": "Would have done",
    EDITED: "Edited",
    OVERRULED: "Rejected or edited",
}
"""What a list can be narrowed to, in the words of `desk/action_status.html`."""

_NEWEST = 1000
_NEWEST_POLICIES = 100
_FEW_DECISIONS = 2000

_HAS_ITS_LEASE = Q(lease=F("run__lease"), run__lease__isnull=False)
_CONDITIONS = {
    Action.IN_PROGRESS: Q(_HAS_ITS_LEASE, status=Action.Status.RELEASED),
    Action.OUTCOME_UNKNOWN: Q(~_HAS_ITS_LEASE, status=Action.Status.RELEASED),
    DISPUTED: Q(disputed_at__isnull=False),
    EDITED: ~Q(encrypted_edited_params=b""),
    OVERRULED: Q(status=Action.Status.REJECTED) | ~Q(encrypted_edited_params=b""),
}


def filter_actions(
    actor: Caller,
    tenant: Tenant,
    *,
    name: str = "",
    status: str = "",
    agent: str = "",
    rule: str = "",
    decided_by: str = "",
    since: datetime | None = None,
    until: datetime | None = None,
) -> QuerySet[Action]:
    """The newest first. `name` also finds a name that is masked, so confirm it before showing."""
    columns = {"name": name, "rule": rule, "claimed_at__gte": since, "claimed_at__lt": until}
    rows = actions_for(actor).filter(tenant=tenant, **{k: v for k, v in columns.items() if v})
    if status == DISPUTED:
        rows = rows.filter(_among(Action.objects.filter(_CONDITIONS[DISPUTED])))
    elif status:
        rows = rows.filter(_CONDITIONS.get(status, Q(status=status)))
    if agent:
        rows = rows.filter(agent__in=list(tenant.agents.filter(name=agent)))
    if decided_by:
        rows = rows.filter(_decided_by(decided_by))
    return rows.select_related("run__origin__stream").order_by("-claimed_at", "-pk")


def _among(few: QuerySet[Action]) -> Q:
    """Given only their ids, SQLite would still walk all the tenant's actions in order of time."""
    return Q(id__in=few.values("id"), claimed_at__in=few.values("claimed_at"))


def _decided_by(username: str) -> Q:
    """Someone who seldom decides is found from their decisions, and the rest from the newest."""
    if not Decision.objects.filter(person__username=username)[_FEW_DECISIONS:].exists():
        return _among(Action.objects.filter(review__decisions__person__username=username))
    # The cast keeps SQLite from going through all the person's decisions for each action.
    decisions = Decision.objects.alias(by=Cast("person__username", TextField()))
    return Q(Exists(decisions.filter(review__action=OuterRef("pk"), by=username)))


def status_of(action: Action) -> str:
    """The one of `STATUSES` that the action is counted under."""
    return DISPUTED if action.disputed_at else action.shown_status


@dataclass(frozen=True)
class Choices:
    """What the filters can offer. Names and rules that masking would change are left out."""

    names: list[str]
    statuses: set[str]
    agents: set[str]
    rules: set[str]
    warnings: set[str]
    is_all: bool
    """Whether the fields above are of all actions, and not only of the newest."""
    deciders: set[str]
    all_agents: set[str]
    all_rules: set[str]
    all_people: set[str]


def choices_for(actor: Caller, tenant: Tenant) -> Choices:
    newest = filter_actions(actor, tenant)[:_NEWEST]
    tests = _CONDITIONS | {code: may_carry([code]) for code in LABELS}
    flags = {f"is_{key}": condition for key, condition in tests.items()}
    rows = newest.annotate(**flags).values("name", "status", "agent", "rule", *flags)
    masker = Masker(known=secrets_among(Run.objects.filter(id__in=newest.values("run"))))
    agents = dict(tenant.agents.values_list("id", "name"))
    policies = tenant.policies.order_by("-version").values_list("rules", flat=True)
    rules = {rule.name for each in policies[:_NEWEST_POLICIES] for rule in load_rules(each)}
    decisions = Decision.objects.filter(
        visible_runs(actor, "review__run__"),
        person=OuterRef("person"),
        review__action__tenant=tenant.id,
    )
    members = tenant.memberships.annotate(has_decided=Exists(decisions))
    people = dict(members.values_list("person__username", "has_decided"))

    def column(name: str) -> set[Any]:
        return {row[name] for row in rows}

    def plain(texts: set[str]) -> set[str]:
        return {each for each in texts if each and visible(masker.mask_text(each)) == each}

    return Choices(
        names=sorted(plain(column("name"))),
        statuses=column("status") | {key for key in _CONDITIONS if True in column(f"is_{key}")},
        agents={agents[each] for each in column("agent") & agents.keys()},
        rules=column("rule"),
        warnings={code for code in LABELS if True in column(f"is_{code}")},
        is_all=len(rows) < _NEWEST,
        deciders={name for name, has_decided in people.items() if has_decided},
        all_agents=set(agents.values()),
        all_rules=plain(rules | column("rule")),
        all_people=set(people),
    )
