"""Set up an empty installation: its first tenant, person and agent."""

from dataclasses import dataclass

from django.conf import settings
from django.urls import reverse
from django.utils.crypto import constant_time_compare, salted_hmac
from django.utils.text import slugify

from audit.actors import Actor
from audit.refusals import Invalid, Refusal
from audit.transactions import service
from tenants.models import Agent, Person, Role, Tenant
from tenants.reading.claims import Claims
from tenants.services.admin_guards import lock_installation
from tenants.services.agents import create_agent, create_key
from tenants.services.people import create_person, grant_roles, make_operator
from tenants.services.single_sign_on import create_from
from tenants.services.tenants import create_tenant


class DeadLink(Refusal):
    status = 404

    def __init__(self) -> None:
        super().__init__(
            "not_found",
            "This set-up link was used already, or is not the one that the server printed. "
            "If Waypost is set up, sign in.",
        )


@dataclass(frozen=True)
class FirstRun:
    person: Person
    agent: Agent
    key: str


def first_run_link() -> str | None:
    if Person.objects.exists():
        return None
    return settings.WAYPOST_URL + reverse("first_run", args=[_token()])


def require_live_link(token: str) -> None:
    if not constant_time_compare(token, _token()) or Person.objects.exists():
        raise DeadLink


@service
def set_up(
    token: str,
    *,
    actor: Actor,
    organisation: str,
    username: str,
    credential: str | Claims,
    time_zone: str,
    four_eyes: bool,
    agent_name: str,
) -> FirstRun:
    # With two concurrent submits, the second waits for this lock and then finds the link used.
    lock_installation()
    require_live_link(token)
    if isinstance(credential, Claims):
        person = create_from(credential, username, actor=actor, time_zone=time_zone)
    else:
        person = create_person(username, credential, actor=actor, time_zone=time_zone)
    slug = slugify(organisation)[:50].strip("-_") or "main"
    if Tenant.objects.filter(slug=slug).exists():
        raise Invalid.field(
            "name",
            f"The tenant {slug} exists already. Choose another name, or add people to it with "
            "the command waypost create_user.",
        )
    tenant = create_tenant(slug, actor=actor, name=organisation, four_eyes=four_eyes)
    grant_roles(person, tenant, list(Role), actor=actor)
    make_operator(person, actor=actor)
    agent = create_agent(tenant, agent_name, actor=person)
    return FirstRun(person, agent, create_key(agent, actor=person))


def _token() -> str:
    """Derived from `SECRET_KEY`, so that every node and every restart prints the same link."""
    return salted_hmac("first-run link", "", algorithm="sha256").hexdigest()[:40]
