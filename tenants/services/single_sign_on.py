"""People whom the identity provider vouches for, and the roles that its groups give them."""

from itertools import count

from django.core.exceptions import ValidationError

from audit.actors import Actor, Identity
from audit.recording import installation_stream, record
from audit.refusals import Forbidden, Refusal
from audit.transactions import service
from tenants.events import Event
from tenants.models import GroupMapping, Person, Role, Tenant
from tenants.reading.claims import Claims
from tenants.services.accounts import record_everywhere, streams_of
from tenants.services.administering import lock_installation
from tenants.services.flags import flag_reading_roles, raise_flag
from tenants.services.people import create_person
from tenants.services.roles import is_last_admin, set_roles

# No username holds a space, so a role's `granted_by` tells whether a group gave it.
PROVIDER = Identity("system", None, "single sign-on")


@service
def admit(claims: Claims, *, actor: Actor, invited: bool = False) -> Person:
    """The person with this identity, made if there is a place for them, with today's roles."""
    mapped = GroupMapping.objects.filter(issuer=claims.issuer)
    groups = sorted(set(mapped.values_list("group", flat=True)).intersection(claims.groups))
    known = Person.objects.filter(issuer=claims.issuer, subject=claims.subject)
    concerned = {
        *mapped.filter(group__in=groups).values_list("tenant", flat=True),
        *Tenant.objects.filter(grants__user__in=known).values_list("id", flat=True),
    }
    # Tenants are locked before any stream, and in one order.
    tenants = list(
        Tenant.objects.filter(id__in=concerned).order_by("id").select_for_update(no_key=True)
    )
    lock_installation()
    person = known.first()
    if person is None:
        if not invited and not mapped.filter(group__in=groups).exclude(role=Role.REVEAL).exists():
            raise Forbidden(
                "no_role",
                f"You signed in as {claims.username}, but none of your groups has a role in "
                "Waypost. Ask an admin to map one of them, or to invite you.",
            )
        person = create_from(claims, _free_name(claims.username), actor=actor)
    if not person.is_active:
        raise Forbidden("forbidden", f"The account {person.username} is closed.")
    for tenant in tenants:
        _follow_groups(person, tenant, groups, actor)
    person.provider_groups = groups
    person.save(update_fields=["provider_groups"])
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
    _bind(person, claims, actor)
    return person


@service
def connect(claims: Claims, *, actor: Person) -> None:
    """The password goes, or it would be a way round the provider and its groups."""
    lock_installation()
    if Person.objects.filter(issuer=claims.issuer, subject=claims.subject).exists():
        raise Refusal(
            "identity_taken",
            f"The identity {claims.username} has an account in Waypost already. "
            "Sign out, and sign in with that one.",
        )
    _bind(actor, claims, actor)


def _bind(person: Person, claims: Claims, actor: Actor) -> None:
    person.issuer, person.subject = claims.issuer, claims.subject
    person.set_unusable_password()
    person.save(update_fields=["issuer", "subject", "password"])
    row = {"issuer": claims.issuer, "subject": claims.subject}
    record_everywhere(person, Event.IDENTITY_BOUND, actor=actor, issuer=claims.issuer, row=row)


def _free_name(wanted: str) -> str:
    names = (wanted if number == 1 else f"{wanted}-{number}" for number in count(1))
    return next(name for name in names if not Person.objects.filter(username__iexact=name).exists())


def _follow_groups(person: Person, tenant: Tenant, groups: list[str], actor: Actor) -> None:
    """A role given by hand stays, unless a group that the person has just lost gave it too."""
    mappings = tenant.group_mappings.filter(issuer=person.issuer).exclude(added_by=person)
    earned = {Role(each.role) for each in mappings if each.group in groups}
    earned_before = {Role(each.role) for each in mappings if each.group in person.provider_groups}
    by_hand = tenant.grants.filter(user=person).exclude(granted_by=PROVIDER.name)
    roles = set(map(Role, by_hand.values_list("permission__codename", flat=True)))
    roles = (roles - earned_before) | earned
    if roles == {Role.REVEAL}:
        roles = set()
    flag_reading_roles(person, tenant, roles, actor=actor)
    if Role.ADMIN not in roles and is_last_admin(person, tenant):
        what = f"took the admin role from {person.username}, who was the last admin"
        raise_flag(tenant, what, actor=actor)
    set_roles(person, tenant, roles, actor=actor)


@service
def record_trouble(reason: str, *, address: str, actor: Actor) -> None:
    content = {"address": address, "reason": reason}
    record(installation_stream(), Event.SINGLE_SIGN_ON_FAILED, actor=actor, content=content)
