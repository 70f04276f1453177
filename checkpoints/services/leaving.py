"""Take a person out of a tenant. Their account stays, so past decisions keep their name."""

from guardian.shortcuts import remove_perm

from audit.actors import Actor
from audit.chains import is_erased
from audit.recording import record
from audit.transactions import service
from checkpoints.events import Event
from checkpoints.models.run import SEE_RESTRICTED
from tenants.models import Person, Tenant
from tenants.services.administering import administer
from tenants.services.agent_setup import name_readers
from tenants.services.roles import require_changeable, set_roles


@service
def remove_person(person: Person, tenant: Tenant, *, actor: Person) -> None:
    tenant = administer(tenant, actor)
    require_changeable(person, tenant, [], actor=actor)
    set_roles(person, tenant, [], actor=actor)


def end_run_grants(person: Person, tenant: Tenant, *, actor: Actor) -> None:
    """What was restricted stays so, even if nobody is left who may see it.

    `set_roles` calls this under the tenant's lock, so that no grant comes back with a role.
    """
    granted = tenant.runs.filter(grants__user=person).order_by("id")
    for run in list(granted.select_for_update(of=["self"], no_key=True)):
        remove_perm(SEE_RESTRICTED, person, run)
        if not is_erased(run.stream):
            content = {"username": person.username, "person_id": person.id}
            record(run.stream, Event.ACCESS_ENDED, actor=actor, subject=run.id, content=content)
    for agent in tenant.agents.filter(restricts_to=person):
        name_readers(agent, agent.restricts_to.exclude(id=person.id), restricts=True, actor=actor)
