"""Tenants, people, their roles, invitations, agents, keys, networks and flags."""

from typing import Any

from django.db.models import F, OuterRef, Subquery, Value

from audit.chains import PlainEntry
from audit.recording import INSTALLATION
from records import events
from records.checks.tables import About, Expected, Table, logged, replay_columns, replays
from tenants import models
from tenants.events import Event

_IN_INSTALLATION = Value(INSTALLATION)


def _roles(membership: models.Membership) -> dict[str, str]:
    """The member's roles, each with the name of who granted it."""
    grants = models.TenantGrant.objects.filter(
        user=membership.person_id, content_object=membership.tenant_id
    )
    return dict(grants.values_list("permission__codename", "granted_by"))


def _ids(related: Any) -> set[str]:
    return set(map(str, related.values_list("id", flat=True)))


PEOPLE = Table("person", models.Person.objects.all(), stream=_IN_INSTALLATION)
KNOWN_TENANTS = Table("tenant", models.Tenant.objects.all(), stream=_IN_INSTALLATION)
TENANTS = Table("tenant", models.Tenant.objects.all(), stream=F("stream"))
MEMBERS = Table(
    "person",
    models.Membership.objects.annotate(username=F("person__username"), log_id=F("tenant__log")),
    stream=F("stream"),
    key="person_id",
    derived={"roles": _roles},
)
# Granting a role always creates a membership, so any grant without one is reported as damage.
_MEMBERSHIP = models.Membership.objects.filter(
    person=OuterRef("user"), tenant=OuterRef("content_object")
)
Table(
    "a role of person",
    models.TenantGrant.objects.alias(member=Subquery(_MEMBERSHIP.values("id"))).filter(member=None),
    stream=F("content_object__stream"),
    key="user_id",
)
AGENTS = Table(
    "agent",
    models.Agent.objects.annotate(tools=F("role__tools"), log_id=F("tenant__log")),
    stream=F("stream"),
    derived={"readers": lambda agent: _ids(agent.restricts_to)},
)
NETWORKS = Table(
    "network",
    models.Network.objects.all(),
    stream=F("tenant__stream"),
    derived={"agents": lambda network: _ids(network.agents)},
)
INVITATIONS = Table("invitation", models.Invitation.objects.all(), stream=F("tenant__stream"))
FLAGS = Table("flag", models.Flag.objects.all(), stream=F("tenant__stream"))
KEYS = Table(
    "key",
    models.AgentKey.objects.all(),
    stream=F("agent__stream"),
    derived={"pinned": lambda key: bool(key.user_id)},
)
PINS = Table("key", models.AgentKey.objects.exclude(user_id=""), stream=F("id"))

replay_columns(PINS, Event.KEY_PINNED)
replay_columns(KEYS, Event.KEY_ROTATED, Event.KEY_REVOKED, events.Event.PIN_ERASED)
replay_columns(INVITATIONS, Event.INVITATION_WITHDRAWN)


@replays(Event.TENANT_CREATED)
def _tenant_created(expected: Expected, entry: PlainEntry) -> None:
    if entry.stream_id == INSTALLATION:
        expected.row(KNOWN_TENANTS, entry.subject_id).update(logged(entry, "slug"))
    else:
        facts = logged(entry, "slug", "name", "four_eyes")
        expected.row(TENANTS, entry.subject_id).update(
            facts, suspended_at=None, requires_totp=False
        )


@replays(Event.TENANT_SUSPENDED, Event.TENANT_REINSTATED)
def _tenant_suspended(expected: Expected, entry: PlainEntry) -> None:
    if entry.stream_id != INSTALLATION:
        expected.only(TENANTS).update(logged(entry))


@replays(Event.SETTINGS_CHANGED)
def _settings_changed(expected: Expected, entry: PlainEntry) -> None:
    expected.only(TENANTS).update(logged(entry))


@replays(Event.PERSON_CREATED)
def _person_created(expected: Expected, entry: PlainEntry) -> None:
    person = expected.row(PEOPLE, entry.subject_id)
    person.update(logged(entry, "username"), is_operator=False)
    person.update(issuer="", subject="", totp_since=None, merged_into_id=None)


@replays(Event.OPERATOR_NAMED)
def _operator_named(expected: Expected, entry: PlainEntry) -> None:
    expected.row(PEOPLE, entry.subject_id).update(is_operator=True)


@replays(Event.ROLES_GRANTED, Event.ROLES_CHANGED, Event.PERSON_REMOVED)
def _roles_set(expected: Expected, entry: PlainEntry) -> None:
    member = expected.row(MEMBERS, entry.subject_id)
    held, giver = member.get("roles", {}), entry.actor_name
    roles = {role: held.get(role, giver) for role in entry.content["roles"]}
    member.update(logged(entry, "username"), roles=roles, log_id=entry.log_id)


@replays(Event.AGENT_CREATED)
def _agent_created(expected: Expected, entry: PlainEntry) -> None:
    expected.row(AGENTS, entry.subject_id).update(
        logged(entry, "tools"),
        name=entry.content["agent"],
        suspended_at=None,
        log_id=entry.log_id,
        granted_by=entry.actor_name,
        granted_at=About(entry),
        restricts_runs=False,
        readers=set(),
    )


@replays(Event.AGENT_TOOLS_CHANGED)
def _tools_changed(expected: Expected, entry: PlainEntry) -> None:
    expected.row(AGENTS, entry.subject_id).update(
        logged(entry, "tools"), granted_by=entry.actor_name, granted_at=About(entry)
    )


@replays(Event.AGENT_RESTRICTED)
def _agent_restricted(expected: Expected, entry: PlainEntry) -> None:
    expected.row(AGENTS, entry.subject_id).update(
        logged(entry, "restricts_runs"), readers=set(entry.content["person_ids"])
    )


@replays(Event.AGENT_SUSPENDED, Event.AGENT_REINSTATED)
def _suspended(expected: Expected, entry: PlainEntry) -> None:
    since = About(entry) if entry.event == Event.AGENT_SUSPENDED else None
    expected.row(AGENTS, entry.subject_id).update(suspended_at=since)


@replays(Event.KEY_CREATED)
def _key_created(expected: Expected, entry: PlainEntry) -> None:
    expected.row(KEYS, entry.subject_id).update(
        {"for_replay": False} | logged(entry, "ending", "pinned"),
        created_by=entry.actor_name,
        revoked_at=None,
        rotated=False,
    )


@replays(Event.NETWORK_CREATED, Event.NETWORK_CHANGED)
def _network_saved(expected: Expected, entry: PlainEntry) -> None:
    expected.row(NETWORKS, entry.subject_id).update(
        logged(entry, "name"), agents=set(entry.content["agent_ids"])
    )


@replays(Event.NETWORK_DELETED)
def _network_deleted(expected: Expected, entry: PlainEntry) -> None:
    del expected.tables[NETWORKS][str(entry.subject_id)]


@replays(Event.INVITED)
def _invited(expected: Expected, entry: PlainEntry) -> None:
    expected.row(INVITATIONS, entry.subject_id).update(
        logged(entry, "invitee", "roles"),
        invited_by_id=entry.actor_id,
        accepted_by_id=None,
        withdrawn_at=None,
    )


@replays(Event.INVITATION_ACCEPTED)
def _invitation_accepted(expected: Expected, entry: PlainEntry) -> None:
    expected.row(INVITATIONS, entry.subject_id).update(accepted_by_id=entry.actor_id)


@replays(Event.FLAG_RAISED)
def _flag_raised(expected: Expected, entry: PlainEntry) -> None:
    expected.row(FLAGS, entry.subject_id).update(
        logged(entry, "what"),
        raiser_id=entry.actor_id,
        raiser_name=entry.actor_name,
        seen_by_id=None,
        seen_at=None,
    )


@replays(Event.FLAG_SEEN)
def _flag_seen(expected: Expected, entry: PlainEntry) -> None:
    expected.row(FLAGS, entry.subject_id).update(logged(entry), seen_by_id=entry.actor_id)
