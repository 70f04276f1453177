"""Flag to a tenant's auditors each change that gives someone access to its content."""

from collections.abc import Collection
from datetime import datetime
from uuid import UUID

from django.utils import timezone

from audit.actors import Actor
from audit.columns import columns, save_columns
from audit.recording import record
from audit.refusals import Forbidden, find_one
from audit.transactions import service
from tenants.access import Right, barred_by_four_eyes
from tenants.events import Event
from tenants.models import Agent, AgentKey, Flag, Invitation, Person, Role, Tenant
from tenants.queries.duplicate_accounts import duplicates_of
from tenants.services.admin_guards import administer

READING_ROLES = frozenset({*Right.READ.roles, *Right.REVEAL.roles})


@service
def raise_flag(
    tenant: Tenant, what: str, *, actor: Actor, invitation: Invitation | None = None
) -> Flag:
    """`what` follows the actor's name. Raise it before granting what it is about."""
    who = actor.identity
    flag = Flag.objects.create(
        tenant=tenant, raiser_id=who.id, raiser_name=who.name, what=what, invitation=invitation
    )
    content = {"what": what, "row": columns(flag, "invitation_id", "created_at")}
    record(tenant.stream, Event.FLAG_RAISED, actor=actor, subject=flag.id, content=content)
    return flag


def flag_reading_roles(
    person: Person, tenant: Tenant, roles: Collection[Role], *, actor: Actor
) -> None:
    """Flag those of the roles that read content and that the person does not hold yet."""
    if gained := sorted(READING_ROLES.intersection(roles) - person.granted_in(tenant)):
        raise_flag(tenant, f"gave {person.username} {in_words(gained)}", actor=actor)


def flag_duplicate_accounts(newcomer: Person, tenant: Tenant, *, actor: Actor) -> None:
    """With two accounts in a tenant, a person could be their own second pair of eyes."""
    others = Person.objects.filter(memberships__tenant=tenant, is_active=True).order_by("username")
    if names := ", ".join(each.username for each in duplicates_of(newcomer, others)):
        what = f"let in {newcomer.username}, who may be the same person as {names}"
        raise_flag(tenant, what, actor=actor)


def flag_former_admin_keys(former_admin: Person, tenant: Tenant, *, actor: Actor) -> None:
    """Flag a former admin's keys, which they saw. Revoking them here would stop the agents."""
    names = Person.objects.filter(id__in=former_admin.account_ids).values("username")
    keys = AgentKey.objects.working().filter(agent__tenant=tenant, created_by__in=names)
    if agents := ", ".join(sorted(set(keys.values_list("agent__name", flat=True)))):
        what = (
            f"took the admin role from {former_admin.username}, whose keys for {agents} still work"
        )
        raise_flag(tenant, what, actor=actor)


def flag_lone_reader(agent: Agent, *, actor: Actor) -> None:
    """After a reader has gone. The identity provider can take one away with no warning first."""
    if len(names := [each.username for each in agent.restricts_to.all()]) < 2:
        who = f"{names[0]} alone with" if names else "nobody to see"
        what = f"left {who} the restricted runs of the agent {agent.name}"
        raise_flag(agent.tenant, what, actor=actor)


def flag_in_each_tenant(person: Person, what: str, *, actor: Actor) -> None:
    """Flag a change to an account in every tenant where the person has a role."""
    for tenant in Tenant.objects.filter(grants__user=person).distinct().order_by("id"):
        raise_flag(tenant, what, actor=actor)


def in_words(roles: Collection[str]) -> str:
    return f"the role{'s' if len(roles) > 1 else ''} {', '.join(roles)}"


def auditors_since(tenant: Tenant) -> dict[Person, datetime]:
    grants = tenant.grants.filter(permission__codename=Role.AUDITOR, user__is_active=True)
    return {grant.user: grant.granted_at for grant in grants.select_related("user")}


def why_not_mark(
    flag: Flag, person: Person, tenant: Tenant, auditors: dict[Person, datetime]
) -> str:
    """An admin must not clear a flag alone, or through an auditor made for the purpose."""
    if person not in auditors:
        return Right.MARK_FLAGS.why_not
    if barred_by_four_eyes(person, tenant, flag.raiser_id):
        return "You did this, so another auditor must mark it."
    earlier = [each for each, since in auditors.items() if since < flag.created_at]
    if person not in earlier and any(flag.raiser_id not in each.account_ids for each in earlier):
        return "It is for someone who was an auditor before this happened."
    return ""


@service
def mark_seen(tenant: Tenant, flag_id: UUID, *, actor: Person) -> None:
    tenant = administer(tenant, actor, Right.MARK_FLAGS)
    flag = find_one(tenant.flags.filter(id=flag_id), "flag")
    if flag.seen_at:
        return
    if why_not := why_not_mark(flag, actor, tenant, auditors_since(tenant)):
        raise Forbidden("four_eyes", why_not)
    save_columns(flag, seen_by=actor, seen_at=timezone.now())
    content = {"who": flag.raiser_name, "what": flag.what, "row": columns(flag, "seen_at")}
    record(tenant.stream, Event.FLAG_SEEN, actor=actor, subject=flag.id, content=content)
