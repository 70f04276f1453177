"""The same user's other actions, and those among them that asked for the same thing."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cache, reduce
from operator import or_
from typing import Any, Literal, TypeAlias
from uuid import UUID

from django.db.models import Count, Q, QuerySet

from audit.keys.encryption import Damaged
from audit.statements import prepared
from checkpoints.models import Action, Run
from checkpoints.models.action import ActionQuerySet
from tenants.access import Caller

WINDOW = timedelta(days=30)
# Comparing parameters means decrypting them.
_MOST_COMPARED = 500
_MOST_ALIKE = 50
_NEVER_ASKED = (Action.Status.VOID, Action.Status.DRY_RUN)
_RESULTS = ("encrypted_result", "encrypted_other_report")
_READ_AT_ONCE = 20

# What a run's `user_id` stands for.
_Kin: TypeAlias = Literal["fork", "thread", "user"]


def other_actions(action: Action, actor: Caller) -> QuerySet[Action]:
    """The newest first. Once the action is decided, the list stays as it was at the claim."""
    rows = _rows().brief().visible_to(actor).filter(of_the_user(action)).exclude(id=action.id)
    if not action.is_open:
        rows = rows.filter(claimed_at__lte=action.claimed_at)
    return rows.select_related("run__agent", "run__origin__stream", "review")


def earlier_alike(action: Action) -> list[str]:
    """The ids of earlier claims of the same thing, in any run, whoever may see it."""
    own = action.id, action.name, action.claimed_at, action.position or 2**30
    compared = _find(_earlier_namesakes, action, *own)
    return [str(each.id) for each in compared if _is_alike(action, each)][:_MOST_ALIKE]


def _earlier_namesakes(
    rows: QuerySet[Action], run_id: UUID, action_id: UUID, name: str, at: datetime, position: int
) -> QuerySet[Action]:
    rows = rows.filter(name=name, claimed_at__lte=at).exclude(id=action_id)
    rows = rows.exclude(run_id=run_id, position__gt=position)
    return rows.order_by("-claimed_at", "-position")[:_MOST_COMPARED]


def released_beside(
    action: Action, *, from_seq: int, elsewhere_from: datetime, until: datetime
) -> Iterator[Action]:
    """The user's other actions that had gone out and not failed by `until`, the latest first.

    Those of the same run count `from_seq`, and those of unrestricted others `elsewhere_from`.
    """
    return _find(_released, action, action.id, from_seq, elsewhere_from, until)


def _released(
    rows: QuerySet[Action],
    run_id: UUID,
    action_id: UUID,
    seq: int,
    since: datetime,
    until: datetime,
) -> QuerySet[Action]:
    own = Q(run_id=run_id, released_at_seq__gte=seq)
    others = ~Q(run_id=run_id) & Q(released_at__gte=since)
    # A failure counts only if nobody has reported a success too.
    failed = Q(status=Action.Status.FAILED, encrypted_other_report=b"", reported_at__lte=until)
    rows = rows.filter(own | others, seen_beside(run_id), ~failed, released_at__lte=until)
    return rows.exclude(id=action_id).order_by("-released_at")


def _find(narrow: Callable[..., QuerySet[Action]], action: Action, *more: Any) -> Iterator[Action]:
    """What `narrow` leaves of the user's actions. Their parameters are fetched a few at a time."""
    ids = [each.id for each in _statement(narrow, _kin(action.run))(*_whose(action), *more)]
    for start in range(0, len(ids), _READ_AT_ONCE):
        batch = ids[start : start + _READ_AT_ONCE]
        found = {each.id: each for each in _with_params(*batch)}
        yield from (found[each] for each in batch if each in found)


@cache
def _statement(narrow: Callable[..., QuerySet[Action]], kin: _Kin) -> Callable[..., list[Action]]:
    def build(run_id: UUID, *arguments: Any) -> QuerySet[Action]:
        rows = Action.objects.only("id").filter(_of_the_user(kin, run_id, *arguments[:4]))
        return narrow(rows, run_id, *arguments[4:])

    return prepared(build)


@prepared
def _with_params(*ids: UUID) -> QuerySet[Action]:
    rows = Action.objects.filter(id__in=ids).select_related("run__stream")
    return rows.defer(*_RESULTS, "encrypted_reasons", "run__encrypted_plan")


def repeats_of(
    actions: Sequence[Action], earlier: Mapping[UUID, Sequence[str]], actor: Caller
) -> dict[UUID, list[Action]]:
    """For each action, the like ones that the actor may see, in two queries at most.

    While it is open, those count too that were claimed later and have overtaken it.
    """
    rows = _rows().visible_to(actor).exclude(status__in=_NEVER_ASKED).brief()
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


def statuses_around(actions: QuerySet[Action], actor: Caller) -> list[tuple[str, int]]:
    """Counts that change whenever `repeats_of` these actions may. It reads no content."""
    if not (claims := list(actions.values_list("name", "run__user_id", "claimed_at"))):
        return []
    names, users, times = map(set, zip(*claims, strict=True))
    near = Q(run__in=actions.values("run")) | Q(claimed_at__gte=min(times) - WINDOW)
    rows = Action.objects.visible_to(actor).filter(near, name__in=names, run__user_id__in=users)
    return list(rows.values_list("status").annotate(Count("id")).order_by("status"))


def _rows() -> ActionQuerySet:
    return Action.objects.select_related("run__stream").order_by("-claimed_at", "-position")


def of_the_user(action: Action) -> Q:
    """A fork only rehearses, so it has no part in what was done for the user."""
    return _of_the_user(_kin(action.run), *_whose(action))


def _kin(run: Run) -> _Kin:
    return "fork" if run.origin_id else "thread" if _is_thread(run) else "user"


def _whose(action: Action) -> tuple[UUID, UUID, UUID, str, datetime]:
    run = action.run
    return run.id, run.tenant_id, run.agent_id, str(run.user_id), action.claimed_at - WINDOW


def _of_the_user(
    kin: _Kin, run_id: UUID, tenant_id: UUID, agent_id: UUID, user_id: str, since: datetime
) -> Q:
    if kin == "fork":
        return Q(run_id=run_id)
    same_user = Q(run__tenant_id=tenant_id, run__user_id=user_id, run__origin=None)
    # Where `user_id` is only a thread's id, another agent's thread "1" is not the same person.
    same_agent = Q(run__agent_id=agent_id)
    same_user &= same_agent if kin == "thread" else same_agent | ~Q(run__name=user_id)
    return same_user & (Q(run_id=run_id) | Q(claimed_at__gte=since))


def seen_beside(run_id: UUID) -> Q:
    """The actions that every reader of this run may see, so that a verdict gives away no other."""
    return Q(run_id=run_id) | Q(run__restricted=False)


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
        theirs = ("claimed_params", "params") if other.is_edited else ("params",)
        return any(map(action.document("claimed_params").means, map(other.document, theirs)))
    return False
