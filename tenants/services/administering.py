"""What every admin's and operator's call starts with: a lock, a right, or a logged read."""

from audit.models import Stream
from audit.recording import installation_stream, record
from audit.transactions import service
from tenants.access import Right, require, require_operator
from tenants.events import Event
from tenants.models import Person, Tenant


def lock_tenant(tenant: Tenant) -> Tenant:
    """Comes before the lock of any run, job or stream. It holds up no agent."""
    return Tenant.objects.select_for_update(no_key=True).get(id=tenant.id)


def lock_installation() -> None:
    """New names and changes to how an account opens take turns. Take any tenant's lock first."""
    Stream.objects.select_for_update(no_key=True).get(id=installation_stream().id)


def administer(tenant: Tenant, actor: Person, right: Right = Right.ADMINISTER) -> Tenant:
    """The roles are read after the lock, since whoever held it may just have taken them away."""
    tenant = lock_tenant(tenant)
    require(Person.objects.get(id=actor.id), right, tenant.id)
    return tenant


@service
def view_access(tenant: Tenant, what: str, *, actor: Person) -> None:
    require(actor, Right.REVIEW_ACCESS, tenant.id)
    record(actor.stream_in(tenant), Event.ACCESS_READ, actor=actor, content={"what": what})


@service
def view_as_operator(what: str, *, actor: Person) -> None:
    require_operator(actor)
    record(installation_stream(), Event.ACCESS_READ, actor=actor, content={"what": what})
