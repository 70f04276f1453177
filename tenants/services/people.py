from collections.abc import Collection
from functools import cache
from zoneinfo import available_timezones

from django.conf import settings
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError

from audit.actors import Actor
from audit.columns import save_columns
from audit.recording import installation_stream, record
from audit.refusals import Forbidden, Invalid
from audit.transactions import service
from tenants.events import Event
from tenants.models import Person, Role, Tenant
from tenants.reading.similar_names import twin_of
from tenants.services.admin_guards import lock_installation, lock_tenant
from tenants.services.roles import set_roles


@service
def create_person(
    username: str, password: str | None, *, actor: Actor, email: str = "", time_zone: str = "UTC"
) -> Person:
    """Without a password, the account opens only to an identity that the caller ties to it."""
    person = Person(username=username.strip(), email=email.strip(), time_zone=time_zone)
    # With two concurrent requests for a name, the second waits for this lock and finds it taken.
    lock_installation()
    if is_username_taken(person.username):
        raise Invalid.field("username", f"Someone is called {person.username} already.")
    known_time_zone(time_zone)
    if password is not None:
        require_passwords()
        check_new_password(password, person)
    person.set_password(password)
    try:
        person.clean_fields()
    except ValidationError as error:
        raise Invalid(error.message_dict) from None
    person.save()
    _record_for_installation(Event.PERSON_CREATED, person, actor)
    return person


def is_username_taken(username: str) -> bool:
    """The log names people by it, so two must never read the same."""
    return twin_of(username, Person.objects.values_list("username", flat=True)) is not None


def check_new_password(password: str, person: Person) -> None:
    try:
        validate_password(password, person)
    except ValidationError as error:
        raise Invalid({"password": error.messages}) from None


def require_passwords() -> None:
    if not settings.PASSWORDS:
        raise Forbidden("passwords_off", "Passwords are turned off here. Use single sign-on.")


@service
def grant_roles(person: Person, tenant: Tenant, roles: Collection[Role], *, actor: Actor) -> None:
    """Add to the roles that the person holds."""
    lock_tenant(tenant)
    set_roles(person, tenant, {*person.granted_in(tenant), *roles}, actor=actor)


@service
def make_operator(person: Person, *, actor: Actor) -> None:
    save_columns(person, is_operator=True)
    _record_for_installation(Event.OPERATOR_NAMED, person, actor)


@cache
def time_zones() -> list[str]:
    return ["UTC", *sorted(zone for zone in available_timezones() if "/" in zone)]


def known_time_zone(name: str) -> str:
    if name not in time_zones():
        raise Invalid.field("time_zone", "Name a time zone such as Europe/Berlin.")
    return name


def _record_for_installation(event: Event, person: Person, actor: Actor) -> None:
    content = {"username": person.username}
    record(installation_stream(), event, actor=actor, subject=person.id, content=content)
