"""Keys, agents, networks, roles, invitations and group mappings."""

from datetime import datetime

from django.utils import timezone

from audit.actors import RECOVERY
from audit.columns import save_columns
from audit.models import Entry
from records.journal.kinds import Facts, Step, content_of, journaled
from tenants import models
from tenants.access import possible_readers
from tenants.events import Event
from tenants.services.agent_setup import name_readers
from tenants.services.agents import role_with
from tenants.services.flags import flag_reading_roles, raise_flag
from tenants.services.group_mappings import end_mapping
from tenants.services.roles import end_invitation, set_roles
from tenants.services.single_sign_on import PROVIDER


def _key(step: Step) -> models.AgentKey:
    key: models.AgentKey = step.subject(models.AgentKey)
    step.event.about = f"{key.agent.name}’s key ending {key.ending}"
    return key


@journaled({Event.KEY_REVOKED: "Revoked a key"})
def _revoke(step: Step) -> None:
    if not (key := _key(step)).revoked_at:
        row = save_columns(key, revoked_at=step.event.at)
        step.record(key.agent.stream, agent=key.agent.name, ending=key.ending, row=row)


@journaled({Event.KEY_ROTATED: "Replaced a key by one that is lost"}, describe=content_of("after"))
def _rotate(step: Step) -> None:
    key = _key(step)
    before, after = key.expires_at, datetime.fromisoformat(step.facts["after"])
    row = save_columns(key, expires_at=after, rotated=True)
    names = {"agent": key.agent.name, "ending": key.ending}
    step.record(key.agent.stream, **names, before=before, after=after, row=row)
    step.event.outcome = step.event.Outcome.LEFT_TO_PEOPLE


def _agent(step: Step) -> models.Agent:
    agent: models.Agent = step.subject(models.Agent)
    step.event.about = agent.name
    return agent


@journaled(
    {
        Event.AGENT_SUSPENDED: "Suspended an agent",
        Event.AGENT_REINSTATED: "Lifted the suspension of an agent",
    }
)
def _suspend(step: Step) -> None:
    agent, suspended = _agent(step), step.event.event == Event.AGENT_SUSPENDED
    if suspended != bool(agent.suspended_at):
        save_columns(agent, suspended_at=timezone.now() if suspended else None)
        step.record(agent.stream, agent=agent.name)


@journaled({Event.AGENT_TOOLS_CHANGED: "Changed an agent’s tools"}, describe=content_of("tools"))
def _give_tools(step: Step) -> None:
    agent, tools = _agent(step), step.facts["tools"]
    if set(tools) == set((before := agent.role).tools):
        return
    role = _role_with_just(agent.tenant, tools)
    save_columns(agent, role=role, granted_by=RECOVERY.name, granted_at=timezone.now())
    roles = {"role_before": before.name, "before": before.tools, "role": role.name}
    step.record(agent.stream, agent=agent.name, **roles, tools=role.tools)
    if models.Tool.RESTORE in tools and models.Tool.RESTORE not in before.tools:
        raise_flag(agent.tenant, f"let the agent {agent.name} read checkpoints", actor=RECOVERY)


def _role_with_just(tenant: models.Tenant, tools: list[str]) -> models.AgentRole:
    for role in tenant.agent_roles.order_by("id"):
        if set(role.tools) == set(tools):
            return role
    role = role_with(tenant, list(map(models.Tool, tools)))
    if set(role.tools) == set(tools):
        return role
    # An admin has given other tools to the role that is named after these.
    name = f"{role.name} (recovered {timezone.now():%Y-%m-%d %H:%M:%S})"
    return tenant.agent_roles.create(name=name, tools=tools)


@journaled(
    {Event.AGENT_RESTRICTED: "Changed who sees an agent’s new runs"},
    describe=content_of("restricts_runs", "person_ids"),
)
def _name_readers(step: Step) -> None:
    agent, restricts = _agent(step), step.facts["restricts_runs"]
    people = set(possible_readers(agent.tenant).filter(id__in=step.facts["person_ids"]))
    before = set(agent.restricts_to.all())
    if (restricts, people) == (agent.restricts_runs, before):
        return
    if agent.restricts_runs and (not restricts or people - before):
        what = f"let more people see the runs of the agent {agent.name}"
        raise_flag(agent.tenant, what, actor=RECOVERY)
    name_readers(agent, people, restricts=restricts, actor=RECOVERY)


@journaled({Event.NETWORK_CHANGED: "Changed a network"}, describe=content_of("agent_ids"))
def _change_network(step: Step) -> None:
    network: models.Network = step.subject(models.Network)
    name = step.event.about = network.name
    before = sorted(network.agents.values_list("name", flat=True))
    agents = list(network.tenant.agents.filter(id__in=step.facts["agent_ids"]))
    if (after := sorted(agent.name for agent in agents)) == before:
        return
    network.agents.set(agents)
    members = {"before": before, "after": after, "agent_ids": [agent.id for agent in agents]}
    step.record(network.tenant.stream, name=name, was_called=name, **members)
    if joined := ", ".join(sorted({*after} - {*before})):
        raise_flag(network.tenant, f"joined {joined} to the network {name}", actor=RECOVERY)


@journaled({Event.NETWORK_DELETED: "Deleted a network"})
def _delete_network(step: Step) -> None:
    network: models.Network = step.subject(models.Network)
    step.event.about = network.name
    before = sorted(network.agents.values_list("name", flat=True))
    step.record(network.tenant.stream, name=network.name, before=before)
    network.delete()


def _describe_roles(entry: Entry) -> Facts:
    by_group = (entry.actor_kind, entry.actor_name) == (PROVIDER.kind, PROVIDER.name)
    return {"roles": entry.content["roles"], "by_group": by_group}


@journaled(
    {
        Event.ROLES_GRANTED: "Gave a person roles",
        Event.ROLES_CHANGED: "Changed a person’s roles",
        Event.PERSON_REMOVED: "Removed a person",
    },
    describe=_describe_roles,
)
def _set_roles(step: Step) -> None:
    person, tenant = step.subject(models.Person), step.tenant
    roles = list(map(models.Role, step.facts["roles"]))
    step.event.about = f"{person.username}: {', '.join(roles) or 'no role'}"
    # A role that a group gave must go when the person leaves the group.
    actor = PROVIDER if step.facts["by_group"] else RECOVERY
    flag_reading_roles(person, tenant, roles, actor=actor)
    set_roles(person, tenant, roles, actor=actor)


@journaled(
    {
        Event.INVITATION_WITHDRAWN: "Withdrew an invitation",
        Event.INVITATION_ACCEPTED: "Used up an invitation",
    }
)
def _end_invitation(step: Step) -> None:
    invitation: models.Invitation = step.subject(models.Invitation)
    step.event.about = invitation.invitee
    if not invitation.withdrawn_at and not invitation.accepted_by_id:
        end_invitation(invitation, actor=RECOVERY)


@journaled(
    {
        Event.GROUP_UNMAPPED: "Took a role from a group",
        Event.TEAM_UNMAPPED: "Stopped a group from filling a team",
    }
)
def _unmap_group(step: Step) -> None:
    mapping: models.GroupMapping = step.subject(models.GroupMapping)
    gave = mapping.team.name if mapping.team else mapping.role
    step.event.about = f"{mapping.group[:255]}: {gave}"
    end_mapping(mapping, actor=RECOVERY)
