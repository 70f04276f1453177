"""What people do with their own accounts, on the record in each of their tenants."""

from typing import Any

from django.core.exceptions import ValidationError

from audit.actors import NOBODY, Actor
from audit.models import Stream
from audit.recording import installation_stream, record
from audit.refusals import Invalid
from audit.transactions import service
from tenants.events import Event
from tenants.models import Person
from tenants.services.people import known_time_zone


@service
def record_sign_in(*, actor: Person, address: str) -> None:
    _record(Event.SIGNED_IN, actor, actor=actor, address=address)


@service
def record_sign_out(*, actor: Person) -> None:
    _record(Event.SIGNED_OUT, actor, actor=actor)


@service
def record_failed_sign_in(username: str, *, address: str, locked_out: bool) -> None:
    """An unknown name is never logged: it is often a password typed into the wrong box."""
    if person := Person.objects.filter(username__iexact=username).first():
        event = Event.LOCKED_OUT if locked_out else Event.SIGN_IN_FAILED
        _record(event, person, actor=NOBODY, username=person.username, address=address)
    else:
        content = {"address": address, "locked_out": locked_out}
        record(installation_stream(), Event.UNKNOWN_NAME_TRIED, actor=NOBODY, content=content)


@service
def change_password(password: str, *, actor: Person) -> None:
    actor.set_password(password)
    actor.save(update_fields=["password"])
    _record(Event.PASSWORD_CHANGED, actor, actor=actor)


@service
def update_profile(*, actor: Person, time_zone: str, email: str) -> None:
    wanted = {"time_zone": known_time_zone(time_zone), "email": email.strip()}
    try:
        Person._meta.get_field("email").clean(wanted["email"], actor)
    except ValidationError as error:
        raise Invalid({"email": error.messages}) from None
    for field, after in wanted.items():
        if (before := getattr(actor, field)) != after:
            setattr(actor, field, after)
            actor.save(update_fields=[field])
            change = {"before": before or "none", "after": after or "none"}
            setting = field.replace("_", " ")
            _record(Event.PROFILE_CHANGED, actor, actor=actor, setting=setting, **change)


def _record(event: Event, person: Person, *, actor: Actor, **content: Any) -> None:
    tenants = person.tenantgrant_set.values("content_object")
    streams = Stream.objects.filter(membership__person=person, membership__tenant__in=tenants)
    for stream in streams.order_by("id") or [installation_stream()]:
        record(stream, event, actor=actor, subject=person.id, content=content)
