"""Who may decide a review. Deciding, the queue, the pages' explanations and the mail all ask here.

`require_eligible` asks it of one review, and `decidable_by` of a queryset. A test holds them equal.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable

from django.db.models import Exists, OuterRef, Q

from audit.refusals import Forbidden, Refusal, why_not
from checkpoints.content.display.sentences import joined
from checkpoints.gate.services.reviews import refuse_if_assigned_elsewhere, require_pending
from checkpoints.models import Decision, Review, Route
from checkpoints.runs.services.guards import refuse_if_damaged
from tenants.access import Right, barred_by_four_eyes, may, people_with, require
from tenants.models import Person, Role, Team, Tenant


def standing(review: Review, person: Person) -> dict[Route, str]:
    """The routes that the person may stand for, each with their own team that lets them."""
    tenant_id = review.run.tenant_id
    return {
        route: team
        for route in review.routes.all()
        for team in reversed(route.teams_with_authority)
        if (tenant_id, team) in person.team_names
    }


def has_authority(review: Review, person: Person) -> bool:
    return not review.routes.all() or bool(standing(review, person))


def has_approved(review: Review, person: Person) -> bool:
    """Whether four eyes keep another approval of theirs from adding to the count."""
    approvers = (approval.person_id for approval in review.approvals)
    return barred_by_four_eyes(person, review.run.tenant, *approvers)


def require_eligible(review: Review, person: Person, kind: str = Decision.Kind.APPROVE) -> None:
    """Refuse a person who has no authority to make this kind of decision on this review."""
    tenant, stream = review.run.tenant, review.stream
    require(person, Right.DECIDE, tenant.id, stream=stream)
    if not has_authority(review, person):
        teams = teams_in_words(review.routes.all(), "or")
        detail = f"Only a member of {teams} can decide this. An admin can add you to a team."
        raise Forbidden("not_in_team", detail, stream=stream)
    if kind == Decision.Kind.REJECT:
        return
    if barred_by_four_eyes(person, tenant, review.asked_by_id):
        detail = "You asked for this, so another reviewer must approve it."
        raise Forbidden("four_eyes", detail, stream=stream)
    # An edit starts the count again, so someone who has approved may still edit.
    if kind == Decision.Kind.EDIT:
        return
    # While a team is missing, only its approval brings the review on. It is taken even from
    # someone who has approved for another team, or the review could wait for ever.
    if missing := review.unmet_routes:
        if standing(review, person).keys().isdisjoint(missing):
            detail = f"Your team has approved this. It waits for {teams_in_words(missing, 'and')}."
            raise Forbidden("not_in_team", detail, stream=stream)
    elif has_approved(review, person):
        detail = "You have approved this. The second approval must be another reviewer's."
        raise Forbidden("four_eyes", detail, stream=stream)


def decidable_by(person: Person, tenant: Tenant) -> Q:
    """A filter on the tenant's reviews, for those that `is_eligible` lets the person approve."""
    if not may(person, Right.DECIDE, tenant.id):
        return Q(pk__in=[])
    own_teams = Team.objects.filter(tenant=tenant, group__user=person).values("name")
    routes = Route.objects.filter(review=OuterRef("pk"))
    theirs = routes.filter(
        Q(team__in=own_teams) | Q(escalate_to__in=own_teams, review__escalated_at__isnull=False)
    )
    stands_for_a_missing_team = Q(Exists(theirs.filter(met=False)))
    adds_to_the_count = Q(~Exists(routes.filter(met=False)), ~Exists(routes) | Exists(theirs))
    if not tenant.four_eyes:
        return stands_for_a_missing_team | adds_to_the_count
    accounts = Person.objects.filter(Q(id=person.id) | Q(merged_into=person)).values("id")
    approved = Decision.objects.filter(
        review=OuterRef("pk"), digest=OuterRef("digest"), counts=True, person__in=accounts
    ).exclude(kind=Decision.Kind.REJECT)
    return ~Q(asked_by__in=accounts) & (
        stands_for_a_missing_team | Q(adds_to_the_count, ~Exists(approved))
    )


def is_eligible(review: Review, person: Person) -> bool:
    """Whether the person could approve, even if a rollback or a colleague holds the review up."""
    return not why_not(require_eligible, review, person)


def require_may_decide(review: Review, person: Person, kind: str = Decision.Kind.APPROVE) -> None:
    """Refuse unless the person is eligible and nothing holds the review up just now."""
    require_pending(review)
    require_eligible(review, person, kind)
    if kind != Decision.Kind.REJECT:
        refuse_if_damaged(review.run)
    if review.run.rollbacks.unfinished().exists():
        detail = "A rollback of this run is still under way. Decide when its job is done."
        raise Refusal("job_unfinished", detail, stream=review.stream)
    if review.rollback and not review.rollback.result_id:
        detail = "The rollback that this review is for failed. Roll back again, or stop the run."
        raise Refusal("job_unfinished", detail, stream=review.stream)
    refuse_if_assigned_elsewhere(review, person)


def reviewers_of(tenant: Tenant) -> list[Person]:
    """With their teams read in one query, for asking about each of them."""
    teams = defaultdict(set)
    for person_id, name in tenant.teams.values_list("group__user", "name"):
        teams[person_id].add((tenant.id, name))
    reviewers = list(people_with(tenant, Role.REVIEWER))
    for person in reviewers:
        person.team_names = frozenset(teams[person.id])
    return reviewers


def who_sees(review: Review, reviewers: Iterable[Person]) -> list[Person]:
    run = review.run
    granted = {grant.user_id for grant in run.grants.all()} if run.restricted else None
    return [person for person in reviewers if granted is None or person.id in granted]


def teams_short_of_people(review: Review, reviewers: Collection[Person]) -> set[str]:
    """The teams whose approval nobody is able to give. "" stands for a review without a team.

    It is empty if the tenant's `reviewers` can bring the pending review to its approval.
    """
    tenant, missing = review.run.tenant, set(review.unmet_routes)
    to_go = review.approvals_needed - len(review.approvals)
    # Without four eyes, one person may give every approval.
    people_to_go = to_go if tenant.four_eyes else min(to_go, 1)
    for person in who_sees(review, reviewers):
        if has_authority(review, person) and not barred_by_four_eyes(
            person, tenant, review.asked_by_id
        ):
            missing -= standing(review, person).keys()
            people_to_go -= not has_approved(review, person)
            if not missing and people_to_go <= 0:
                return set()
    return {route.team for route in missing or review.routes.all()} or {""}


def teams_in_words(routes: Iterable[Route], conjunction: str) -> str:
    """Such as "Fraud and Seniors (or Managers)", where the review is escalated to Managers."""
    names = dict.fromkeys(
        " (or ".join(teams := route.teams_with_authority) + ")" * (len(teams) - 1)
        for route in routes
    )
    return joined(list(names)) if conjunction == "and" else " or ".join(names)


def awaited_in_words(review: Review) -> str:
    """Each team that has yet to approve, or else those that may give the second approval."""
    if missing := review.unmet_routes:
        return teams_in_words(missing, "and")
    return teams_in_words(review.routes.all(), "or")
