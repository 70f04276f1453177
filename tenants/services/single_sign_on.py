"""People whom the identity provider vouches for, and the roles that its groups give them."""

from itertools import count

from django.core.exceptions import ValidationError
from django.db.models import Q
from django.utils import timezone

from audit.actors import Actor, Identity
from audit.columns import save_columns
from audit.recording import installation_stream, record
from audit.refusals import Forbidden
from audit.transactions import service
from tenants.events import Event
from tenants.models import GroupMapping, Invitation, Person, Role, Tenant
from tenants.queries.duplicate_accounts import accounts_like
from tenants.queries.groups import BY_GROUP, mappings_for, teams_filled_by
from tenants.queries.teams import teams_by_hand
from tenants.reading.claims import Claims
from tenants.services.accounts import record_everywhere, record_for, streams_of
from tenants.services.admin_guards import lock_installation, lock_tenants
from tenants.services.flags import flag_reading_roles, raise_flag
from tenants.services.people import create_person, is_username_taken
from tenants.services.roles import is_last_admin, set_roles
from tenants.services.teams import set_teams

PROVIDER = Identity("system", None, BY_GROUP)


class GroupsLeftOut(Forbidden):
    def __init__(self) -> None:
        super().__init__(
            "groups_left_out",
            "The identity provider left out your groups, as Entra ID does above 200 of them, so "
            "Waypost cannot tell which roles you have. None was taken away. Ask whoever runs the "
            "provider to send only the groups that are assigned to Waypost.",
        )


def account_of(issuer: str, subject: str) -> Person | None:
    return Person.objects.filter(issuer=issuer, subject=subject).first()


def mapped_groups(claims: Claims) -> list[str]:
    """Those of the identity's groups that any tenant maps."""
    mapped = set(GroupMapping.objects.filter(issuer=claims.issuer).values_list("group", flat=True))
    if mapped and claims.groups is None:
        raise GroupsLeftOut
    return sorted(mapped.intersection(claims.groups or ()))


def may_have_an_account(claims: Claims) -> bool:
    """Whether to ask an identity that opens no account if one of the others is theirs."""
    in_use = Person.objects.filter(Q(tenantgrant__isnull=False) | Q(is_operator=True))
    return in_use.exclude(issuer=claims.issuer).exists() or bool(accounts_like(claims))


def why_no_new_account(claims: Claims, invitation: Invitation | None) -> Forbidden | None:
    """The refusal, if any. An admin's invitation allows an account with a similar name."""
    alike = accounts_like(claims)
    if alike and (invitation is None or invitation.invited_by in alike):
        return Forbidden(
            "has_account",
            "An account here has your name or your address, and nobody gets a second one. If it "
            "is someone else’s, ask an admin other than them to invite you.",
        )
    mapped = GroupMapping.objects.filter(issuer=claims.issuer, group__in=mapped_groups(claims))
    if invitation is None and not mapped.filter(team=None).exclude(role=Role.REVEAL).exists():
        return Forbidden(
            "no_role",
            f"You signed in as {claims.username}, but none of your groups has a role in "
            "Waypost. Ask an admin to map one of them, or to invite you.",
        )
    return None


@service
def accept_sign_in(
    claims: Claims, *, actor: Actor, invitation: Invitation | None = None, said_new: bool = False
) -> Person:
    """Find or create the person with this identity, and update their roles from their groups."""
    mapped, groups = GroupMapping.objects.filter(issuer=claims.issuer), mapped_groups(claims)
    known = Person.objects.filter(issuer=claims.issuer, subject=claims.subject)
    tenants = lock_tenants(
        *mapped.filter(group__in=groups).values_list("tenant", flat=True),
        *Tenant.objects.filter(grants__user__in=known).values_list("id", flat=True),
    )
    lock_installation()
    person = known.first()
    is_new = person is None
    if is_new and (refusal := why_no_new_account(claims, invitation)):
        raise refusal
    person = person or create_from(claims, _free_name(claims.username), actor=actor)
    if not person.is_active:
        raise Forbidden("forbidden", f"The account {person.username} is closed.")
    for tenant in tenants:
        _follow_groups(person, tenant, groups, actor)
    save_columns(person, provider_groups=groups)
    if is_new and said_new:
        record_for(person, Event.DECLARED_NEW, actor=person)
    for stream in streams_of(person) or [installation_stream()]:
        # Which groups another tenant maps is that tenant's business.
        here = mapped.filter(tenant__log=stream.log_id, group__in=groups)
        names = sorted(set(here.values_list("group", flat=True)))
        content = {"username": person.username, "groups": names}
        record(stream, Event.VOUCHED_FOR, actor=actor, subject=person.id, content=content)
    return person


@service
def create_from(claims: Claims, username: str, *, actor: Actor, time_zone: str = "UTC") -> Person:
    try:
        email = Person._meta.get_field("email").clean(claims.email, None)
    except ValidationError:
        email = ""
    person = create_person(username, None, actor=actor, email=email, time_zone=time_zone)
    bind(person, claims.issuer, claims.subject, actor=actor)
    return person


def bind(person: Person, issuer: str, subject: str, *, actor: Actor) -> None:
    """Tie the identity to the account, and disable the password, which would bypass the
    provider."""
    person.issuer, person.subject = issuer, subject
    person.set_unusable_password()
    person.save(update_fields=["issuer", "subject", "password"])
    row = {"issuer": issuer, "subject": subject}
    record_everywhere(person, Event.IDENTITY_BOUND, actor=actor, issuer=issuer, row=row)


def _free_name(wanted: str) -> str:
    names = (wanted if number == 1 else f"{wanted}-{number}" for number in count(1))
    return next(name for name in names if not is_username_taken(name))


def _follow_groups(person: Person, tenant: Tenant, groups: list[str], actor: Actor) -> None:
    """What was given by hand stays, unless a group that the person has just lost gave it too."""
    earned = {Role(each.role) for each in mappings_for(person, tenant, groups)}
    earned_before = {
        Role(each.role) for each in mappings_for(person, tenant, person.provider_groups)
    }
    by_hand = tenant.grants.filter(user=person).exclude(granted_by=BY_GROUP)
    roles = set(map(Role, by_hand.values_list("permission__codename", flat=True)))
    roles = (roles - earned_before) | earned
    if roles == {Role.REVEAL}:
        roles = set()
    flag_reading_roles(person, tenant, roles, actor=actor)
    if Role.ADMIN not in roles and is_last_admin(person, tenant):
        what = f"took the admin role from {person.username}, who was the last admin"
        raise_flag(tenant, what, actor=actor)
    set_roles(person, tenant, roles, actor=actor)
    if roles:
        filled_before = teams_filled_by(person, tenant, person.provider_groups)
        teams = teams_by_hand(person, tenant) - filled_before
        set_teams(person, tenant, teams | teams_filled_by(person, tenant, groups), actor=actor)


@service
def end_sessions(issuer: str, subject: str, *, actor: Actor) -> None:
    """The person signed out at the provider, or was signed out there."""
    if person := account_of(issuer, subject):
        save_columns(person, sessions_ended_at=timezone.now())
        record_for(person, Event.SESSIONS_ENDED, actor=actor, username=person.username)


@service
def record_trouble(reason: str, *, address: str, actor: Actor, person: Person | None) -> None:
    """`person` is whose identity it was, if the provider got as far as saying so."""
    content = {"address": address, "reason": reason}
    if person:
        record_for(person, Event.SINGLE_SIGN_ON_FAILED, actor=actor, **content)
    else:
        record(installation_stream(), Event.SINGLE_SIGN_ON_FAILED, actor=actor, content=content)
