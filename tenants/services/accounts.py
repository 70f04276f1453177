"""What people do with their own accounts, on the record in each of their tenants."""

from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError

from audit.actors import NOBODY, Actor
from audit.columns import save_columns
from audit.models import Stream
from audit.recording import installation_stream, record
from audit.refusals import Forbidden, Invalid
from audit.transactions import service
from tenants import text
from tenants.events import Event
from tenants.models import Person
from tenants.services import lockouts
from tenants.services.admin_guards import lock_installation
from tenants.services.flags import flag_in_each_tenant
from tenants.services.people import check_new_password, known_time_zone, require_passwords


@service
def record_sign_in(*, actor: Person, address: str) -> None:
    record_for(actor, Event.SIGNED_IN, actor=actor, address=address)


@service
def record_sign_out(*, actor: Person) -> None:
    record_for(actor, Event.SIGNED_OUT, actor=actor)


@service
def record_timeout(*, actor: Person) -> None:
    record_for(actor, Event.TIMED_OUT, actor=actor, minutes=settings.IDLE_MINUTES)


@service
def record_failed_sign_in(username: str, *, address: str, locked_out: bool) -> None:
    """An unknown name is never logged: it is often a password typed into the wrong box."""
    if person := Person.objects.filter(username__iexact=username).first():
        event = Event.LOCKED_OUT if locked_out else Event.SIGN_IN_FAILED
        record_for(person, event, actor=NOBODY, username=person.username, address=address)
    else:
        content = {"address": address, "locked_out": locked_out}
        record(installation_stream(), Event.UNKNOWN_NAME_TRIED, actor=NOBODY, content=content)


@service
def change_password(password: str, *, actor: Person) -> None:
    actor.set_password(password)
    actor.save(update_fields=["password"])
    record_everywhere(actor, Event.PASSWORD_CHANGED, actor=actor)
    lockouts.clear_password_failures(actor)


@service
def reset_password(person: Person, password: str, *, actor: Actor, untying: bool = False) -> None:
    """Whoever sets it can sign in with it, so auditors are told.

    With passwords off, it serves only to prove the account when an identity is tied to it.
    """
    lock_installation()
    person.refresh_from_db()
    if person.issuer and not untying:
        raise Forbidden(
            "no_password",
            f"{person.username} uses single sign-on, not a password. If that identity no longer "
            "works, add --untie.",
        )
    check_new_password(password, person)
    what = f"set a new password for {person.username}"
    if person.issuer:
        what += ", in place of single sign-on"
    flag_in_each_tenant(person, what, actor=actor)
    unlink_identity(person, actor=actor)
    person.set_password(password)
    person.save(update_fields=["password"])
    record_everywhere(person, Event.PASSWORD_RESET, actor=actor)
    _unlock(person)


@service
def unlink_identity(person: Person, *, actor: Actor) -> None:
    """The person's identity at the provider, if they have one, no longer opens the account."""
    if issuer := person.issuer:
        save_columns(person, issuer="", subject="", provider_groups=[])
        row = {"issuer": "", "subject": ""}
        record_everywhere(person, Event.IDENTITY_UNBOUND, actor=actor, issuer=issuer, row=row)


@service
def lift_lockout(person: Person, *, actor: Actor) -> None:
    record_for(person, Event.LOCKOUT_LIFTED, actor=actor, username=person.username)
    _unlock(person)


def _unlock(person: Person) -> None:
    lockouts.clear_password_failures(person)
    lockouts.clear_code_failures(person)


def require_password(person: Person) -> None:
    require_passwords()
    if person.issuer:
        raise Forbidden("no_password", f"{person.username} uses single sign-on, not a password.")


def find_person(username: str) -> Person:
    if person := person_called(username):
        return person
    raise Invalid.field("username", f"Nobody is called {username.strip()!r}.")


def person_called(username: str) -> Person | None:
    username = text.storable("username", username.strip())
    person = Person.objects.filter(username__iexact=username).first()
    if person and (kept := person.merged_into):
        raise Invalid.field("username", f"{person.username} was merged into {kept.username}.")
    return person


@service
def update_profile(*, actor: Person, time_zone: str, email: str) -> None:
    wanted = {"time_zone": known_time_zone(time_zone), "email": email.strip()}
    try:
        Person._meta.get_field("email").clean(wanted["email"], actor)
    except ValidationError as error:
        raise Invalid({"email": error.messages}) from None
    for field, after in wanted.items():
        if (before := getattr(actor, field)) != after:
            save_columns(actor, **{field: after})
            change = {"before": before or "none", "after": after or "none"}
            setting = field.replace("_", " ")
            record_for(actor, Event.PROFILE_CHANGED, actor=actor, setting=setting, **change)


def record_for(person: Person, event: Event, *, actor: Actor, **content: Any) -> None:
    for stream in streams_of(person) or [installation_stream()]:
        record(stream, event, actor=actor, subject=person.id, content=content)


def record_everywhere(person: Person, event: Event, *, actor: Actor, **content: Any) -> None:
    """In the installation's stream too, against which accounts are verified and recovered."""
    content["username"] = person.username
    for stream in (installation_stream(), *streams_of(person)):
        record(stream, event, actor=actor, subject=person.id, content=content)


def streams_of(person: Person) -> list[Stream]:
    tenants = person.tenantgrant_set.values("content_object")
    streams = Stream.objects.filter(membership__person=person, membership__tenant__in=tenants)
    return list(streams.order_by("id"))
