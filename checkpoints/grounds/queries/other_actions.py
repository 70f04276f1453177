"""The same user's other actions, and those among them that asked for the same thing."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from functools import reduce
from operator import or_
from uuid import UUID

from django.db.models import Q, QuerySet

from audit.keys.encryption import Damaged
from checkpoints.content.parsing.values import load, same_meaning
from checkpoints.models import Action, Run
from checkpoints.models.action import ActionQuerySet
from tenants.access import Caller

WINDOW = timedelta(days=30)
# Comparing parameters means decrypting them.
_MOST_COMPARED = 500
_MOST_ALIKE = 50
_NEVER_ASKED = (Action.Status.VOID, Action.Status.DRY_RUN)
_RESULTS = ("encrypted_result", "encrypted_other_report")


def other_actions(action: Action, actor: Caller) -> QuerySet[Action]:
    """The newest first. Once the action is decided, the list stays as it was at the claim."""
    rows = _rows().visible_to(actor).filter(of_the_user(action)).exclude(id=action.id)
    if not action.is_open:
        rows = rows.filter(claimed_at__lte=action.claimed_at)
    return rows.select_related("run__agent", "run__origin__stream", "review")


def earlier_alike(action: Action) -> list[str]:
    """The ids of earlier claims of the same thing, in any run, whoever may see it."""
    rows = _rows().filter(of_the_user(action), name=action.name, claimed_at__lte=action.claimed_at)
    rows = rows.exclude(id=action.id).exclude(run=action.run, position__gt=action.position or 2**30)
    compared = rows.defer(*_RESULTS)[:_MOST_COMPARED].iterator(50)
    return [str(each.id) for each in compared if _is_alike(action, each)][:_MOST_ALIKE]


def repeats_of(
    actions: Sequence[Action], earlier: Mapping[UUID, Sequence[str]], actor: Caller
) -> dict[UUID, list[Action]]:
    """For each action, the like ones that the actor may see, in two queries at most.

    While it is open, those count too that were claimed later and have overtaken it.
    """
    rows = _rows().visible_to(actor).exclude(status__in=_NEVER_ASKED).defer(*_RESULTS)
    wanted = {each for ids in earlier.values() for each in ids}
    seen = {str(each.id): each for each in rows.filter(id__in=wanted)}
    overtaking = [
        of_the_user(each) & Q(name=each.name, claimed_at__gt=each.claimed_at)
        for each in actions
        if each.is_open
    ]
    released = rows.filter(reduce(or_, overtaking, Q(pk__in=[])), released_at__isnull=False)
    later = list(released[:_MOST_COMPARED])
    return {
        action.id: [
            *(each for each in later if _has_overtaken(each, action)),
            *(seen[each] for each in earlier[action.id] if each in seen),
        ]
        for action in actions
    }


def _rows() -> ActionQuerySet:
    return Action.objects.select_related("run__stream").order_by("-claimed_at", "-position")


def of_the_user(action: Action) -> Q:
    """A fork only rehearses, so it has no part in what was done for the user."""
    run = action.run
    if run.origin_id:
        return Q(run=run)
    same_user = Q(run__tenant=run.tenant_id, run__user_id=run.user_id, run__origin=None)
    # Where `user_id` is only a thread's id, another agent's thread "1" is not the same person.
    same_agent = Q(run__agent=run.agent_id)
    same_user &= same_agent if _is_thread(run) else same_agent | ~Q(run__name=run.user_id)
    return same_user & (Q(run=run) | Q(claimed_at__gte=action.claimed_at - WINDOW))


def seen_beside(action: Action) -> Q:
    """The actions that every reader of this one may see, so that a verdict gives away no other."""
    return Q(run=action.run) | Q(run__restricted=False)


def _is_thread(run: Run) -> bool:
    return run.user_id == run.name


def _has_overtaken(other: Action, action: Action) -> bool:
    ours, theirs = action.run, other.run
    is_same_user = (ours.tenant_id, ours.user_id) == (theirs.tenant_id, theirs.user_id) and (
        ours.agent_id == theirs.agent_id or not (_is_thread(ours) or _is_thread(theirs))
    )
    is_later = action.is_open and other.claimed_at > action.claimed_at
    return is_same_user and is_later and other.name == action.name and _is_alike(action, other)


def _is_alike(action: Action, other: Action) -> bool:
    """An edit of `action` is not compared, or edits could be used to guess masked values."""
    with suppress(Damaged):
        asked = load(action.claimed_params)
        return any(same_meaning(asked, load(each)) for each in {other.claimed_params, other.params})
    return False
