"""Who may do what. Every check of a role or a tool goes through here."""

from enum import Enum
from typing import TypeAlias
from uuid import UUID

from django.db.models import QuerySet

from audit.models import Stream
from audit.refusals import Forbidden, NotFound, find_one
from tenants.models import AgentKey, Person, Role, Tenant, Tool

Caller: TypeAlias = Person | AgentKey


class Right(Enum):
    """Something that a caller may do: in words, the roles that may, and an agent's tool for it."""

    READ = "read runs", (Role.REVIEWER, Role.AUDITOR), Tool.RESTORE
    READ_PLAN = "read a plan", (Role.REVIEWER, Role.AUDITOR), Tool.PLAN
    READ_LOG = "read the log", (Role.REVIEWER, Role.AUDITOR), None
    EXPORT = "export evidence", (Role.REVIEWER, Role.AUDITOR), None
    REVEAL = "reveal masked values", (Role.REVEAL,), None

    SAVE = "save or finish", (), Tool.SAVE
    RESUME = "resume or restore", (), Tool.RESTORE
    CLAIM = "claim actions", (), Tool.CLAIM
    PLAN = "update a plan", (), Tool.PLAN
    REPORT = "record an action's result", (Role.REVIEWER,), Tool.CLAIM
    ASK = "ask for or withdraw a review", (Role.REVIEWER,), Tool.REQUEST_REVIEW
    FORK = "fork a run", (Role.REVIEWER,), Tool.FORK
    RETRY = "retry a run", (Role.REVIEWER,), Tool.RETRY

    DECIDE = "decide on what is in the queue", (Role.REVIEWER,), None
    STOP = "stop or roll back runs", (Role.REVIEWER,), None
    ANNOTATE = "add a note, a customer or a case", (Role.REVIEWER,), None
    RESTRICT = "restrict a run, grant access to it or lift that", (Role.REVIEWER,), None
    CHECK_QUALITY = "draw a quality sample or mark its runs", (Role.REVIEWER,), None
    REPLAY = "start, cancel or sign off a replay", (Role.REVIEWER,), None
    HOLD = "place or release a hold", (Role.REVIEWER,), None
    ERASE = "ask for or approve an erasure", (Role.REVIEWER,), None
    SUSPEND = "suspend an agent", (Role.REVIEWER, Role.ADMIN), None

    READ_POLICY = "read the policy", (Role.REVIEWER, Role.AUDITOR, Role.ADMIN), None
    READ_JOBS = "read jobs", (Role.REVIEWER, Role.AUDITOR, Role.ADMIN), None
    READ_INTEGRITY = "verify the record", (Role.REVIEWER, Role.AUDITOR, Role.ADMIN), None
    SEE_ALARMS = "be warned of a damaged record", (Role.AUDITOR, Role.ADMIN), None
    DRAFT_POLICY = "draft a change of policy", (Role.REVIEWER, Role.ADMIN), None
    APPROVE_CHANGE = "approve a change of policy or settings", (Role.REVIEWER, Role.ADMIN), None
    REVIEW_ACCESS = "see who has access", (Role.AUDITOR, Role.ADMIN), None
    MARK_FLAGS = "mark a flag as seen", (Role.AUDITOR,), None
    ADMINISTER = "change the policy, people, agents or settings", (Role.ADMIN,), None

    def __init__(self, words: str, roles: tuple[Role, ...], tool: Tool | None) -> None:
        self.words = words
        self.roles = roles
        self.tool = tool

    @property
    def why_not(self) -> str:
        """What to tell a person who lacks it."""
        if not self.roles:
            return f"Only an agent can {self.words}."
        return f"It takes the {' or '.join(self.roles)} role to {self.words}. An admin can give it."


def may(actor: Caller, right: Right, tenant_id: UUID) -> bool:
    if isinstance(actor, AgentKey):
        return actor.agent.tenant_id == tenant_id and right.tool in actor.tools
    return not actor.roles.get(tenant_id, set()).isdisjoint(right.roles)


def require(actor: Caller, right: Right, tenant_id: UUID, *, stream: Stream | None = None) -> None:
    """Refuse unless the actor has the right. `stream` is where a refusal is logged."""
    if isinstance(actor, Person):
        if not may(actor, right, tenant_id):
            raise Forbidden("forbidden", right.why_not, stream=stream)
    elif right.tool is None:
        raise Forbidden("forbidden", f"Only a person can {right.words}.", stream=stream)
    # What a suspended agent has already done to the world must still reach the record.
    elif actor.is_suspended and right is not Right.REPORT:
        raise agent_suspended(stream)
    elif actor.is_spent:
        detail = "Every case of this replay has run. Its key now reads only the verdicts."
        raise Forbidden("replay_done", detail, stream=stream)
    elif actor.for_replay and not may(actor, right, tenant_id):
        raise Forbidden("forbidden", f"A replay’s key cannot {right.words}.", stream=stream)
    elif not may(actor, right, tenant_id):
        detail = f"This agent needs the tool {right.tool} to {right.words}. An admin can assign it."
        raise Forbidden("tool_not_assigned", detail, stream=stream, tool=right.tool)


def barred_by_four_eyes(person: Person, tenant: Tenant, *earlier_ids: UUID | None) -> bool:
    """Whether the person cannot be the second one, since an earlier account is one of theirs."""
    return tenant.four_eyes and not person.account_ids.isdisjoint(earlier_ids)


def require_somewhere(actor: Caller, right: Right) -> None:
    """For a list, which spans the tenants where the actor has the right."""
    if isinstance(actor, AgentKey):
        require(actor, right, actor.agent.tenant_id)
    elif not tenant_ids_with(actor, right):
        refuse_if_suspended(actor)
        raise Forbidden("forbidden", right.why_not)


def require_agent(actor: Caller, right: Right) -> AgentKey:
    """For what only an agent does, where no run says yet which tenant is meant."""
    require_somewhere(actor, right)
    assert isinstance(actor, AgentKey)
    return actor


def require_operator(person: Person) -> None:
    if not person.is_operator:
        raise Forbidden("forbidden", "Only an operator can manage tenants or see the status page.")


def agent_suspended(stream: Stream | None) -> Forbidden:
    detail = "This agent is suspended. A reviewer or an admin can lift that."
    return Forbidden("agent_suspended", detail, stream=stream)


def tenant_suspended(tenant: Tenant, stream: Stream | None) -> Forbidden:
    detail = (
        f"The tenant {tenant.name} is suspended. Nothing in it is lost. "
        "Whoever operates Waypost can lift the suspension."
    )
    return Forbidden("tenant_suspended", detail, stream=stream)


def refuse_if_suspended(person: Person, **which: str) -> None:
    """Roles in a suspended tenant count for nothing. This tells their holder why."""
    tenants = Tenant.objects.filter(grants__user=person, suspended_at__isnull=False, **which)
    if tenant := tenants.first():
        raise tenant_suspended(tenant, person.stream_in(tenant))


def refuse_if_closed(person: Person, slug: str = "") -> None:
    """Roles count for nothing in a tenant that requires a code which the sign-in lacks.

    This tells their holder why, if the call names such a tenant or no other is open to them.
    """
    for tenant in person.closed_tenants:
        if not person.roles or tenant.slug == slug.strip().lower():
            detail = f"{tenant.name} requires an authenticator app. Set one up under Profile."
            raise Forbidden("totp_required", detail, stream=person.stream_in(tenant))


def tenant_ids_with(person: Person, right: Right) -> list[UUID]:
    return [tenant_id for tenant_id in person.roles if may(person, right, tenant_id)]


def tenants_of(actor: Caller) -> QuerySet[Tenant]:
    ids = [actor.agent.tenant_id] if isinstance(actor, AgentKey) else list(actor.roles)
    return Tenant.objects.filter(id__in=ids).order_by("name")


def find_tenant(actor: Caller, slug: str) -> Tenant:
    for tenant in tenants_of(actor):
        if tenant.slug == slug.strip().lower():
            if isinstance(actor, Person):
                # So that what they are refused here is logged here.
                actor.acting_in = tenant
            return tenant
    if isinstance(actor, Person) and slug.isprintable():
        refuse_if_closed(actor, slug)
        refuse_if_suspended(actor, slug=slug.strip().lower())
    raise NotFound("tenant")


def find_member(tenant: Tenant, person_id: UUID) -> Person:
    members = Person.objects.filter(tenantgrant__content_object=tenant)
    return find_one(members.filter(id=person_id), "person")


def people_with(tenant: Tenant, role: Role) -> QuerySet[Person]:
    return Person.objects.filter(
        is_active=True, tenantgrant__content_object=tenant, tenantgrant__permission__codename=role
    ).order_by("username")


def possible_readers(tenant: Tenant) -> QuerySet[Person]:
    return (people_with(tenant, Role.REVIEWER) | people_with(tenant, Role.AUDITOR)).distinct()
