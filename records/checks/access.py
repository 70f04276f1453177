"""Tenants, people, their roles, agents and keys."""

from django.db.models import F, OuterRef, Subquery, Value

from audit.models import Entry
from audit.recording import INSTALLATION
from records.checks.tables import About, Expected, Table, logged, replays
from tenants.events import Event
from tenants.models import Agent, AgentKey, Membership, Person, Tenant, TenantGrant

_IN_INSTALLATION = Value(INSTALLATION)


def _roles(membership: Membership) -> set[str]:
    grants = TenantGrant.objects.filter(
        user=membership.person_id, content_object=membership.tenant_id
    )
    return set(grants.values_list("permission__codename", flat=True))


PEOPLE = Table("person", Person.objects.all(), stream=_IN_INSTALLATION)
KNOWN_TENANTS = Table("tenant", Tenant.objects.all(), stream=_IN_INSTALLATION)
TENANTS = Table("tenant", Tenant.objects.all(), stream=F("stream"))
MEMBERS = Table(
    "person",
    Membership.objects.annotate(username=F("person__username"), log_id=F("tenant__log")),
    stream=F("stream"),
    key="person_id",
    derived={"roles": _roles},
)
# Granting a role makes a membership, so no entry accounts for any of these.
_MEMBERSHIP = Membership.objects.filter(person=OuterRef("user"), tenant=OuterRef("content_object"))
Table(
    "a role of person",
    TenantGrant.objects.alias(member=Subquery(_MEMBERSHIP.values("id"))).filter(member=None),
    stream=F("content_object__stream"),
    key="user_id",
)
AGENTS = Table(
    "agent",
    Agent.objects.annotate(tools=F("role__tools"), log_id=F("tenant__log")),
    stream=F("stream"),
)
KEYS = Table(
    "key",
    AgentKey.objects.all(),
    stream=F("agent__stream"),
    derived={"pinned": lambda key: bool(key.user_id)},
)


@replays(Event.TENANT_CREATED)
def _tenant_created(expected: Expected, entry: Entry) -> None:
    if entry.stream_id == INSTALLATION:
        expected.row(KNOWN_TENANTS, entry.subject_id).update(logged(entry, "slug"))
    else:
        expected.row(TENANTS, entry.subject_id).update(logged(entry, "slug", "four_eyes"))


@replays(Event.SETTINGS_CHANGED)
def _settings_changed(expected: Expected, entry: Entry) -> None:
    if entry.content["setting"] == "four eyes":
        expected.only(TENANTS).update(four_eyes=entry.content["after"])


@replays(Event.PERSON_CREATED)
def _person_created(expected: Expected, entry: Entry) -> None:
    expected.row(PEOPLE, entry.subject_id).update(logged(entry, "username"), is_operator=False)


@replays(Event.OPERATOR_NAMED)
def _operator_named(expected: Expected, entry: Entry) -> None:
    expected.row(PEOPLE, entry.subject_id).update(is_operator=True)


@replays(Event.ROLES_GRANTED)
def _roles_granted(expected: Expected, entry: Entry) -> None:
    member = expected.row(MEMBERS, entry.subject_id)
    roles = {*member.get("roles", ()), *entry.content["roles"]}
    member.update(logged(entry, "username"), roles=roles, log_id=entry.log_id)


@replays(Event.AGENT_CREATED)
def _agent_created(expected: Expected, entry: Entry) -> None:
    expected.row(AGENTS, entry.subject_id).update(
        logged(entry, "tools"), name=entry.content["agent"], suspended_at=None, log_id=entry.log_id
    )


@replays(Event.AGENT_SUSPENDED, Event.AGENT_REINSTATED)
def _suspended(expected: Expected, entry: Entry) -> None:
    since = About(entry) if entry.event == Event.AGENT_SUSPENDED else None
    expected.row(AGENTS, entry.subject_id).update(suspended_at=since)


@replays(Event.KEY_CREATED)
def _key_created(expected: Expected, entry: Entry) -> None:
    expected.row(KEYS, entry.subject_id).update(logged(entry, "ending", "pinned"))
