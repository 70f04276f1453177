"""What every admin's and operator's call starts with: a lock, a right, or a logged read."""

from uuid import UUID

from audit.models import Stream
from audit.recording import installation_stream, record
from audit.transactions import service
from tenants.access import Right, require, require_operator
from tenants.events import Event
from tenants.models import Person, Tenant


def lock_tenant(tenant: Tenant) -> Tenant:
    """Take this lock before that of any run, job or stream. Agents' calls do not wait for it."""
    return Tenant.objects.select_for_update(no_key=True).get(id=tenant.id)


def lock_tenants(*ids: UUID) -> list[Tenant]:
    return list(Tenant.objects.filter(id__in=ids).order_by("id").select_for_update(no_key=True))


def lock_installation() -> None:
    """Serialise new usernames, new slugs and credential changes. Take any tenant's lock first."""
    Stream.objects.select_for_update(no_key=True).get(id=installation_stream().id)


def administer(tenant: Tenant, actor: Person, right: Right = Right.ADMINISTER) -> Tenant:
    """Lock the tenant, then check the right, which the lock's last holder may have removed."""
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
