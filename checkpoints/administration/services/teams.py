"""Rename or delete a team. Rules and reviews know it by its name, so none may be using it."""

from collections.abc import Collection
from uuid import UUID

from django.db.models import Q

from audit.refusals import Refusal
from audit.transactions import service
from checkpoints.models import Action, Review, Route
from checkpoints.policy.services.teams import proposed_teams, rules_in_force_by_team
from tenants.models import Person, Team
from tenants.queries.teams import find_team
from tenants.services.admin_guards import administer
from tenants.services.teams import checked_name, name_team, remove_team, set_members


@service
def change_team(team: Team, *, actor: Person, name: str, members: Collection[UUID]) -> None:
    team = find_team(administer(team.tenant, actor), team.id)
    if (name := checked_name(team.tenant, name, renamed=team)) != team.name:
        require_unused(team)
        name_team(team, name, actor=actor)
    set_members(team, members, actor=actor)


@service
def delete_team(team: Team, *, actor: Person) -> None:
    team = find_team(administer(team.tenant, actor), team.id)
    require_unused(team)
    remove_team(team, actor=actor)


def require_unused(team: Team) -> None:
    if rules := rules_in_force_by_team(team.tenant).get(team.name):
        user = f"The rule “{rules[0]}”"
    elif team.name in proposed_teams(team.tenant):
        user = "A proposed policy"
    elif _has_open_reviews(team):
        user = "An open review"
    else:
        return
    raise Refusal("team_in_use", f"{user} names this team, so it cannot be renamed or deleted.")


def _has_open_reviews(team: Team) -> bool:
    """An approval that is not picked up yet counts, since its review may be reopened."""
    return Route.objects.filter(
        Q(review__status=Review.Status.PENDING) | Q(review__action__status=Action.Status.APPROVED),
        Q(team=team.name) | Q(escalate_to=team.name),
        review__run__tenant=team.tenant_id,
    ).exists()
