"""The recovered state of a tenant: how a recovery begins it, and how people end it."""

from django.db import transaction
from django.utils import timezone

from audit.actors import Actor
from audit.columns import columns
from audit.recording import record
from audit.refusals import Forbidden, Refusal
from audit.transactions import service
from checkpoints.models import Recovery
from records.events import Event
from tenants import text
from tenants.access import Right, barred_by_four_eyes, may, require
from tenants.models import Person
from tenants.services.admin_guards import administer

RIGHT_TO_SEE = Right.READ_POLICY
RIGHT_TO_END = Right.APPROVE_CHANGE


@transaction.atomic
def log_recovery(recovery: Recovery, *, actor: Actor) -> None:
    """Call this after the recovery's events are saved, since the entry holds their hash."""
    row = columns(recovery, "tenant_id", "backup_at", "created_at", "gap_record_sha256")
    row |= columns(recovery, "had_later_files", "entries_lost", "unreadable_files")
    _log(recovery, Event.RECOVERY_STARTED, actor, row=row)


@service
def view_recovery(recovery: Recovery, *, actor: Person) -> None:
    require(actor, RIGHT_TO_SEE, recovery.tenant_id)
    record(actor.stream_in(recovery.tenant), Event.RECOVERY_READ, actor=actor, subject=recovery.id)


@service
def end_recovery(recovery: Recovery, *, actor: Person, reason: str) -> Recovery:
    """With four eyes on, the first call confirms and a second person's call ends it."""
    tenant = administer(recovery.tenant, actor, RIGHT_TO_END)
    reason = text.prose("reason", reason)
    recovery = tenant.recoveries.get(id=recovery.id)
    if recovery.ended_at:
        raise Refusal("recovery_ended", "The recovered state has been ended already.")
    if why_not := why_not_second(recovery, actor):
        raise Forbidden("four_eyes", why_not)
    if needs_a_first_person(recovery):
        recovery.confirmed_by, recovery.confirmed_at = actor, timezone.now()
        event, row = Event.RECOVERY_CONFIRMED, columns(recovery, "confirmed_by_id", "confirmed_at")
    else:
        recovery.ended_by, recovery.ended_at = actor, timezone.now()
        event, row = Event.RECOVERY_ENDED, columns(recovery, "ended_by_id", "ended_at")
    recovery.save()
    _log(recovery, event, actor, reason=reason, row=row)
    return recovery


def needs_a_first_person(recovery: Recovery) -> bool:
    """Whether a first confirmation is needed. One by a person who has lost the role is void."""
    first = recovery.confirmed_by
    return recovery.tenant.four_eyes and not (
        first and may(first, RIGHT_TO_END, recovery.tenant_id)
    )


def why_not_second(recovery: Recovery, person: Person) -> str:
    if barred_by_four_eyes(person, recovery.tenant, recovery.confirmed_by_id):
        return "You have confirmed this. Another reviewer or admin must end it."
    return ""


def _log(recovery: Recovery, event: Event, actor: Actor, **content: object) -> None:
    record(recovery.tenant.stream, event, actor=actor, subject=recovery.id, content=content)
