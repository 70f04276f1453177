"""Restricted runs, which take a grant on the run itself and are otherwise invisible."""

from collections.abc import Iterable

from audit.refusals import Invalid
from audit.transactions import service
from checkpoints.models import Run
from checkpoints.services.guards import admit, lock, lock_family
from tenants.access import Caller, Right, possible_readers, require
from tenants.models import Person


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
    for member in lock_family(run):
        people = [readers[name] for name in names]
        admit(member, people if member.restricted else [actor, *people], actor=actor)
    return lock(run)
