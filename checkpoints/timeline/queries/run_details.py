"""What a run's page shows beside the timeline: the plan, the details and the forks."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Count, F, Q

from checkpoints.content.display.sentences import Wording
from checkpoints.content.grounds.titles import shorten
from checkpoints.content.parsing.tags import PlanStep, count_completed_steps, plan_steps
from checkpoints.grounds.titles import title_of
from checkpoints.models import Action, Run
from checkpoints.runs.queries.restrictions import open_lifts
from checkpoints.runs.queries.steps import comparison_url
from checkpoints.search.queries.references import references_of
from checkpoints.timeline.queries.action_rows import wording_for
from tenants.models import Person

_MOST_PLAN_STEPS = 30
_MOST_BRANCHES = 30
_MOST_ACTIONS = 8
_LONGEST_LINE = 100


@dataclass(frozen=True)
class Plan:
    steps: list[PlanStep]
    behind: int
    total: int


def plan_of(run: Run, wording: Wording) -> Plan:
    """A long plan is shown from shortly before the first step that is still to do."""
    steps = shown = plan_steps(run.plan)
    if not wording.in_full:
        to_do = next(
            (at for at, step in enumerate(steps) if not count_completed_steps([step])), len(steps)
        )
        start = max(min(to_do - 3, len(steps) - _MOST_PLAN_STEPS), 0)
        shown = steps[start : start + _MOST_PLAN_STEPS]
    said = [PlanStep(wording.text(step.step), step.status) for step in shown]
    return Plan(said, count_completed_steps(steps), len(steps))


def details_of(run: Run, wording: Wording) -> dict[str, object]:
    tags: dict[str, list[str]] = {"model": [], "version": []}
    for name, text in run.tags.filter(name__in=tags).order_by("id").values_list("name", "value"):
        tags[name].append(text)
    done = Count("id", filter=Q(status=Action.Status.DONE))
    versions = run.actions.order_by("policy_version").values_list("policy_version", flat=True)
    readers = Person.objects.filter(rungrant__content_object=run).order_by("username")
    return {
        "name": wording.text(run.name),
        "user_id": wording.text(run.user_id),
        **{name: wording.listing(texts) for name, texts in tags.items()},
        **{name: [*map(wording.text, references_of(run, name))] for name in ("customer", "case")},
        "policy_versions": [version for version in versions.distinct() if version],
        "superseded": run.checkpoints.exclude(superseded_by=None).count(),
        "actions": run.actions.aggregate(total=Count("id"), done=done),
        "notes": run.notes.count(),
        "took": run.ended_at and run.ended_at - run.created_at,
        "lift": open_lifts(run).select_related("asked_by").first() if run.restricted else None,
        "readers": [person.username for person in readers] if run.restricted else [],
    }


@dataclass(frozen=True)
class NewestActions:
    # Each with its title and its error.
    rows: list[tuple[Action, str, str]]
    total: int


def newest_actions(run: Run, wording: Wording) -> NewestActions:
    """For beside a conversation, in which they lie far apart."""
    rows = [
        (
            action,
            title_of(action, wording, limit=_LONGEST_LINE),
            action.error
            and shorten(wording_for(action, wording).text(action.error), _LONGEST_LINE),
        )
        for action in run.actions.brief().order_by("-position")[:_MOST_ACTIONS]
    ]
    return NewestActions(rows[::-1], run.actions.count())


@dataclass(frozen=True)
class Branch:
    run: Run
    parent_name: str | None
    forked_at: int | None
    compare_url: str


def branches_of(run: Run, person: Person) -> list[Branch]:
    """The original run, this one, its parent and the newest forks. Empty without forks."""
    family = run.visible_family(person).with_status_flags().defer("encrypted_plan")
    rows = family.annotate(parent_name=F("forked_from__run__name"), forked_at=F("forked_from__seq"))
    near = Q(origin=None) | Q(id=run.id)
    if run.forked_from:
        near |= Q(id=run.forked_from.run_id)
    members: set[Any] = {*rows.filter(near), *rows.order_by("-created_at")[:_MOST_BRANCHES]}
    return [
        Branch(
            member,
            member.parent_name,
            member.forked_at,
            comparison_url(member.head_id, run.head_id)
            if member != run and member.head_id and run.head_id
            else "",
        )
        for member in sorted(members, key=lambda member: member.created_at)
        if len(members) > 1
    ]
