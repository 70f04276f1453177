"""Teams and their members. A policy that is replayed may name a team that the backup lacks."""

from uuid import UUID

from audit.actors import RECOVERY
from audit.keys.keyed_hashes import conceal, disclose
from audit.models import Entry
from records.journal.kinds import Facts, Step, content_of, journaled
from tenants.events import Event
from tenants.models import Person, Team
from tenants.services import teams
from tenants.services.single_sign_on import PROVIDER


def _describe_name(entry: Entry) -> Facts:
    return {"secret": conceal(entry.log, entry.content["team"])}


@journaled(
    {Event.TEAM_CREATED: "Created a team", Event.TEAM_RENAMED: "Renamed a team"},
    describe=_describe_name,
)
def _name_team(step: Step) -> None:
    team_id = UUID(str(step.event.subject_id))
    name = step.event.about = disclose(step.log, step.facts["secret"])
    if team := Team.objects.filter(id=team_id).first():
        teams.name_team(team, name, actor=RECOVERY)
    else:
        teams.add_team(step.tenant, team_id, name, actor=RECOVERY)


@journaled({Event.TEAM_DELETED: "Deleted a team"})
def _delete_team(step: Step) -> None:
    team: Team = step.subject(Team)
    step.event.about = team.name
    teams.remove_team(team, actor=RECOVERY)


def _membership(step: Step) -> tuple[Person, Team]:
    person, team = step.subject(Person), Team.objects.get(id=step.facts["team_id"])
    step.event.about = f"{person.username}: {team.name}"
    return person, team


def _describe_joining(entry: Entry) -> Facts:
    by_group = (entry.actor_kind, entry.actor_name) == (PROVIDER.kind, PROVIDER.name)
    return {"team_id": entry.content["team_id"], "by_group": by_group}


@journaled({Event.TEAM_JOINED: "Added a person to a team"}, describe=_describe_joining)
def _join(step: Step) -> None:
    # A membership that a group gave must end when the person leaves the group.
    teams.join_team(*_membership(step), actor=PROVIDER if step.facts["by_group"] else RECOVERY)


@journaled({Event.TEAM_LEFT: "Took a person out of a team"}, describe=content_of("team_id"))
def _leave(step: Step) -> None:
    teams.leave_team(*_membership(step), actor=RECOVERY)
