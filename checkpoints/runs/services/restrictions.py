"""Restricted runs, which take a grant on the run itself and are otherwise invisible."""

from collections.abc import Collection, Iterable

from django.dispatch import Signal
from guardian.shortcuts import assign_perm, remove_perm

from audit.actors import Actor
from audit.recording import record
from audit.refusals import Invalid
from audit.transactions import service
from checkpoints.events import Event
from checkpoints.models import Run
from checkpoints.models.run import SEE_RESTRICTED
from checkpoints.runs.services.locks import lock_run, lock_run_family
from checkpoints.runs.services.webhook_events import drop_webhook_deliveries
from tenants.access import Caller, Right, possible_readers, require
from tenants.models import Person

# Sent with the locked `run`, before the entry, since a job is locked before a stream.
readers_changing = Signal()


@service
def restrict_run(run: Run, usernames: Iterable[str], *, actor: Caller) -> Run:
    """Restrict a run and its forks to the actor and these colleagues, or add them to it."""
    require(actor, Right.RESTRICT, run.tenant_id, stream=run.stream)
    assert isinstance(actor, Person)
    readers = {person.username.lower(): person for person in possible_readers(run.tenant)}
    names = {name.strip().lower() for name in usernames} - {"", actor.username.lower()}
    if unknown := sorted(names - readers.keys()):
        raise Invalid.field("people", f"{unknown[0][:150]} is no reviewer or auditor here.")
    if not names:
        raise Invalid.field("people", "Name a colleague, so that you are not alone with the run.")
    for member in lock_run_family(run):
        people = [readers[name] for name in names]
        restrict_and_grant(member, people if member.restricted else [actor, *people], actor=actor)
    return lock_run(run)


def restrict_and_grant(run: Run, people: Collection[Person], *, actor: Actor) -> None:
    """Restrict a locked run, if it is not yet, and let these people see it."""
    event = Event.ACCESS_GRANTED if run.restricted else Event.RUN_RESTRICTED
    if run.restricted:
        readers_changing.send(Run, run=run)
    run.change(restricted=True)
    drop_webhook_deliveries(run)
    for person in people:
        assign_perm(SEE_RESTRICTED, person, run)
    content = {
        "people": sorted(person.username for person in people),
        "person_ids": [person.id for person in people],
    }
    record(run.stream, event, actor=actor, subject=run.id, content=content)


def lift_restriction(run: Run, *, actor: Actor, how: str, reason: str = "") -> None:
    """Open a locked run to everyone. Its grants end, so a later restriction starts afresh."""
    readers_changing.send(Run, run=run)
    run.change(restricted=False)
    for grant in run.grants.select_related("user"):
        remove_perm(SEE_RESTRICTED, grant.user, run)
    content = {"how": how, "reason": reason}
    record(run.stream, Event.RESTRICTION_LIFTED, actor=actor, subject=run.id, content=content)
