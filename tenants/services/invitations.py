"""People join a tenant by a link. They choose their own password, or keep their own account."""

from collections.abc import Collection
from datetime import timedelta
from uuid import UUID

from django.conf import settings
from django.urls import reverse
from django.utils import timezone

from audit.actors import Actor
from audit.columns import columns, save_columns
from audit.models import Entry
from audit.recording import installation_stream, record
from audit.refusals import Forbidden, Refusal, find_one
from audit.transactions import service
from tenants import text
from tenants.access import require_operator, tenant_suspended
from tenants.events import Event
from tenants.models import Invitation, Person, Role, Tenant
from tenants.queries.duplicate_accounts import duplicates_of
from tenants.services.admin_guards import administer, lock_tenant
from tenants.services.flags import READING_ROLES, in_words, raise_flag
from tenants.services.people import create_person
from tenants.services.roles import checked_roles, end_invitation, end_invitations_for, set_roles
from tenants.tokens import hashed, new_token

VALID_FOR = timedelta(days=7)


class DeadInvitation(Refusal):
    status = 404

    def __init__(self) -> None:
        super().__init__(
            "not_found",
            "This invitation was used, was withdrawn or has expired, or the link is incomplete. "
            "Ask whoever invited you for a new one. If you have joined already, sign in.",
        )


@service
def invite(
    tenant: Tenant, invitee: str, roles: Collection[Role], *, actor: Person
) -> tuple[Invitation, str]:
    """Returns the link too, which is not kept. It replaces any other for the same invitee."""
    tenant = administer(tenant, actor)
    invitee, roles = text.name("invitee", invitee), checked_roles(roles)
    for earlier in tenant.invitations.open().filter(as_operator=False):
        if earlier.invitee.casefold() == invitee.casefold():
            end_invitation(earlier, actor=actor)
    invitation, link = _invite(tenant, invitee, roles, actor, as_operator=False)
    if READING_ROLES.intersection(roles):
        what = f"invited {invitation.invitee} with {in_words(invitation.roles)}"
        raise_flag(tenant, what, actor=actor, invitation=invitation)
    return invitation, link


@service
def invite_admin(tenant: Tenant, invitee: str, *, actor: Person) -> tuple[Invitation, str]:
    """An operator's invitation. It replaces the one before, so that no spare link lies about."""
    require_operator(actor)
    tenant = lock_tenant(tenant)
    if tenant.suspended_at:
        raise Refusal("tenant_suspended", "Lift the tenant's suspension before you invite anyone.")
    if invitee.strip().lower() in {actor.username.lower(), actor.email.lower()} - {""}:
        raise Forbidden("own_roles", "An operator cannot invite themselves.")
    invitee = text.name("invitee", invitee)
    content = {"invitee": invitee, "slug": tenant.slug}
    record(installation_stream(), Event.ADMIN_INVITED, actor=actor, content=content)
    for earlier in tenant.invitations.open().filter(as_operator=True):
        end_invitation(earlier, actor=actor)
    invitation, link = _invite(tenant, invitee, [Role.ADMIN], actor, as_operator=True)
    _flag_unless_first(invitation)
    return invitation, link


def _invite(
    tenant: Tenant, invitee: str, roles: list[Role], actor: Person, *, as_operator: bool
) -> tuple[Invitation, str]:
    token = new_token()
    invitation = Invitation.objects.create(
        tenant=tenant,
        hashed=hashed(token),
        invitee=invitee,
        roles=[role.value for role in roles],
        invited_by=actor,
        as_operator=as_operator,
        expires_at=timezone.now() + VALID_FOR,
    )
    content = columns(invitation, "invitee", "roles")
    content["row"] = columns(invitation, "hashed", "as_operator", "expires_at")
    record(tenant.stream, Event.INVITED, actor=actor, subject=invitation.id, content=content)
    return invitation, settings.WAYPOST_URL + reverse("invitation", args=[token])


def _flag_unless_first(invitation: Invitation) -> None:
    """Flag an operator's invitation, unless the tenant never had a person or an agent."""
    tenant = invitation.tenant
    if (tenant.memberships.exists() or tenant.agents.exists()) and not invitation.flags.exists():
        what = f"invited {invitation.invitee} as a further admin, acting as an operator"
        raise_flag(tenant, what, actor=invitation.invited_by, invitation=invitation)


@service
def withdraw(tenant: Tenant, invitation_id: UUID, *, actor: Person) -> None:
    _withdraw(administer(tenant, actor), invitation_id, actor)


@service
def withdraw_as_operator(tenant: Tenant, invitation_id: UUID, *, actor: Person) -> None:
    require_operator(actor)
    _withdraw(lock_tenant(tenant), invitation_id, actor, as_operator=True)


def _withdraw(tenant: Tenant, invitation_id: UUID, actor: Person, **only: bool) -> None:
    invitation = find_one(tenant.invitations.filter(id=invitation_id, **only), "invitation")
    if invitation.accepted_by:
        detail = "This invitation was accepted already. An admin can remove the person."
        raise Refusal("invitation_accepted", detail)
    if not invitation.withdrawn_at:
        end_invitation(invitation, actor=actor)


def find_invitation(token: str) -> Invitation:
    found = Invitation.objects.open().filter(hashed=hashed(token.strip().lower()))
    if not (invitation := found.select_related("tenant", "invited_by").first()):
        raise DeadInvitation
    if invitation.tenant.suspended_at:
        raise tenant_suspended(invitation.tenant, invitation.tenant.stream)
    return invitation


def why_not_accept(invitation: Invitation, person: Person) -> str:
    if invitation.invited_by_id in person.account_ids:
        return "You made this invitation, and nobody invites themselves. Send the link on."
    if person.granted_in(invitation.tenant):
        return "You are in this tenant already. Its admins change your roles."
    removals = Entry.objects.filter(
        stream__membership__tenant=invitation.tenant,
        stream__membership__person__in=person.account_ids,
        event=Event.PERSON_REMOVED,
    )
    if removals.filter(at__gt=invitation.created_at).exists():
        return "You were removed from this tenant after this link was made. Ask for a new one."
    return ""


@service
def accept(token: str, *, actor: Person) -> Tenant:
    invitation = _lock(token)
    if why_not := why_not_accept(invitation, actor):
        raise Forbidden("own_roles", why_not, stream=invitation.tenant.stream)
    return _join_tenant(invitation, actor)


@service
def accept_as_newcomer(
    token: str, *, actor: Actor, username: str, password: str, email: str, time_zone: str
) -> Person:
    """A name that is taken is refused, so a link never opens an account that exists."""
    invitation = _lock(token)
    person = create_person(username, password, actor=actor, email=email, time_zone=time_zone)
    _refuse_duplicate(invitation, person)
    _join_tenant(invitation, person)
    return person


def _refuse_duplicate(invitation: Invitation, newcomer: Person) -> None:
    others = Person.objects.filter(is_active=True).exclude(id=newcomer.id)
    if duplicates_of(newcomer, others):
        raise Refusal(
            "has_account",
            "An account has this address or a name very like this. If it is yours, sign in and "
            "open this link again. If it is not, choose another name or address.",
        )
    if others.filter(email__iexact=invitation.invitee).exists():
        detail = f"{invitation.invitee} has an account. Sign in with it, and open this link again."
        raise Refusal("has_account", detail)


def _lock(token: str) -> Invitation:
    """With two concurrent uses of a link, the second waits for this lock and finds the link
    used."""
    lock_tenant(find_invitation(token).tenant)
    return find_invitation(token)


def _join_tenant(invitation: Invitation, person: Person) -> Tenant:
    tenant, inviter = invitation.tenant, invitation.invited_by.username
    if invitation.as_operator:
        _flag_unless_first(invitation)
    save_columns(invitation, accepted_by=person)
    content = {"invitee": invitation.invitee, "inviter": inviter}
    event = Event.INVITATION_ACCEPTED
    record(tenant.stream, event, actor=person, subject=invitation.id, content=content)
    set_roles(person, tenant, list(map(Role, invitation.roles)), actor=invitation.invited_by)
    end_invitations_for(person, tenant, actor=person)
    return tenant
