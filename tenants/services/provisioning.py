"""What the commands do for whoever has a shell on the server: each is all or nothing."""

from collections.abc import Collection

from audit.actors import Actor
from audit.refusals import Invalid
from audit.transactions import service
from tenants import text
from tenants.models import Person, Role, Tenant
from tenants.services.accounts import person_called
from tenants.services.agents import create_agent, create_key
from tenants.services.flags import flag_reading_roles
from tenants.services.keys import create_flagged_key
from tenants.services.people import create_person, grant_roles, make_operator
from tenants.services.roles import checked_roles

OPERATOR = "operator"
ROLE_NAMES = [*Role.values, OPERATOR]


@service
def enrol(
    username: str,
    password: str | None,
    *,
    tenant: str,
    roles: Collection[str],
    actor: Actor,
    email: str = "",
    time_zone: str = "UTC",
) -> tuple[Person, bool]:
    """Give a person roles, and say whether they are new. Nothing else changes for a known one."""
    if not roles or set(roles) - set(ROLE_NAMES):
        raise Invalid.field("role", f"Choose from {', '.join(ROLE_NAMES)}.")
    found = lock_tenant_named(tenant)
    person = person_called(username)
    is_new = person is None
    if person is None:
        if password is None:
            raise Invalid.field("password", "A new person needs one: use --password-stdin.")
        person = create_person(
            username, password, actor=actor, email=email, time_zone=time_zone.strip()
        )
    if in_tenant := [role for role in Role if role in roles]:
        checked_roles({*person.granted_in(found), *in_tenant})
        flag_reading_roles(person, found, in_tenant, actor=actor)
        grant_roles(person, found, in_tenant, actor=actor)
    if OPERATOR in roles:
        make_operator(person, actor=actor)
    return person, is_new


@service
def issue_key(*, tenant: str, agent: str, user_id: str | None, actor: Actor) -> str:
    """A key for the agent, which is made with all tools if it is new."""
    found = lock_tenant_named(tenant)
    if known := found.agents.filter(name=text.storable("agent", agent.strip())).first():
        return create_flagged_key(known, actor=actor, user_id=user_id)
    return create_key(create_agent(found, agent, actor=actor), actor=actor, user_id=user_id)


def lock_tenant_named(slug: str) -> Tenant:
    """The lock makes two commands that name the same new agent or person take turns."""
    slug = text.storable("tenant", slug.strip().lower())
    if tenant := Tenant.objects.select_for_update(no_key=True).filter(slug=slug).first():
        return tenant
    raise Invalid.field(
        "tenant", f"There is no tenant {slug!r}. `waypost create_tenant` makes one."
    )
