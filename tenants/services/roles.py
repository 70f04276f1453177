import re
from collections.abc import Collection

from django.utils import timezone
from django.utils.module_loading import import_string
from guardian.shortcuts import assign_perm, remove_perm

from audit.actors import Actor
from audit.columns import save_columns
from audit.recording import open_stream, record
from audit.refusals import Forbidden, Invalid, NotFound, Refusal
from audit.transactions import service
from tenants.access import people_with
from tenants.events import Event
from tenants.models import Invitation, Membership, Person, Role, Tenant
from tenants.reading.similar_names import Names
from tenants.services import flags
from tenants.services.admin_guards import administer, lock_tenant
from tenants.services.teams import set_teams

# Imported by dotted path, since `tenants` may not import `checkpoints`.
_FOLLOW_ROLES = "checkpoints.administration.services.removal.follow_roles"


@service
def set_roles(person: Person, tenant: Tenant, roles: Collection[Role], *, actor: Actor) -> bool:
    """Make these the person's roles, and return whether that changed anything.

    The caller must check the actor's right, flag any new reading role, and protect the last admin.
    """
    lock_tenant(tenant)
    before, after = person.granted_in(tenant), set(roles)
    if before == after:
        return False
    import_string(_FOLLOW_ROLES)(person, tenant, before, after, actor=actor)
    if not person.memberships.filter(tenant=tenant).exists():
        flags.flag_duplicate_accounts(person, tenant, actor=actor)
    for role in before - after:
        remove_perm(role.value, person, tenant)
    for role in after - before:
        assign_perm(role.value, person, tenant)
    gained = tenant.grants.filter(user=person, permission__codename__in=after - before)
    gained.update(granted_by=actor.identity.name)
    person.forget_roles()
    event = Event.ROLES_CHANGED if before else Event.ROLES_GRANTED
    content = {"username": person.username, "before": sorted(before), "roles": sorted(after)}
    record(
        membership_of(person, tenant).stream,
        event if after else Event.PERSON_REMOVED,
        actor=actor,
        subject=person.id,
        content=content,
    )
    if not after:
        set_teams(person, tenant, [], actor=actor)
    if Role.ADMIN in before - after:
        # Whoever made a link knows it, and could come back through it.
        for invitation in tenant.invitations.open().filter(invited_by=person, as_operator=False):
            end_invitation(invitation, actor=actor)
        if not person.merged_into_id:
            flags.flag_former_admin_keys(person, tenant, actor=actor)
    if before - after:
        end_invitations_for(person, tenant, actor=actor)
    return True


def membership_of(person: Person, tenant: Tenant) -> Membership:
    return person.memberships.filter(tenant=tenant).first() or Membership.objects.create(
        person=person, tenant=tenant, stream=open_stream(tenant.log_id, "person")
    )


def is_last_admin(person: Person, tenant: Tenant) -> bool:
    """Hold the tenant's lock if you act on the result."""
    return list(people_with(tenant, Role.ADMIN)[:2]) == [person]


@service
def change_roles(person: Person, tenant: Tenant, roles: Collection[Role], *, actor: Person) -> None:
    tenant = administer(tenant, actor)
    require_changeable(person, tenant, roles, actor=actor)
    flags.flag_reading_roles(person, tenant, checked_roles(roles), actor=actor)
    set_roles(person, tenant, roles, actor=actor)


def require_changeable(
    person: Person, tenant: Tenant, roles: Collection[Role], *, actor: Person
) -> None:
    if not person.granted_in(tenant):
        raise NotFound("person")
    if Role.ADMIN not in roles and is_last_admin(person, tenant):
        detail = f"{person.username} is the last admin here. Make someone else an admin first."
        raise Refusal("last_admin", detail)
    if person == actor:
        raise Forbidden("own_roles", "Nobody changes their own roles. Ask another admin.")


def checked_roles(roles: Collection[Role]) -> list[Role]:
    if not roles:
        raise Invalid.field("roles", "Choose at least one role.")
    if set(roles) == {Role.REVEAL}:
        raise Invalid.field("roles", "The right to reveal is held beside a role. Choose one too.")
    return sorted(set(roles))


def end_invitations_for(person: Person, tenant: Tenant, *, actor: Actor) -> None:
    """End the links that were meant for the person: by their name, or like one that they used."""
    used = tenant.invitations.filter(accepted_by__in=person.account_ids)
    theirs = Names.of([person.username, person.email, *used.values_list("invitee", flat=True)])
    for invitation in tenant.invitations.open():
        # As in `Anna Roth <roth@bank.example>`.
        addresses = re.findall(r"[\w.+-]+@[\w.-]+", invitation.invitee)
        if theirs.resemble(Names.of([invitation.invitee, *addresses])):
            end_invitation(invitation, actor=actor)


def end_invitation(invitation: Invitation, *, actor: Actor) -> None:
    """The caller holds the tenant's lock."""
    row = save_columns(invitation, withdrawn_at=timezone.now())
    content = {"invitee": invitation.invitee, "row": row}
    event, stream = Event.INVITATION_WITHDRAWN, invitation.tenant.stream
    record(stream, event, actor=actor, subject=invitation.id, content=content)
