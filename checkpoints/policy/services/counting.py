"""Count an action in the tenant's totals, and tell a claim or an edit what they come to."""

from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any, NamedTuple
from uuid import UUID

from django.utils import timezone

from audit.database import lock_until_commit
from checkpoints.content.masking.masker import Masker
from checkpoints.content.parsing.pointers import resolve_each
from checkpoints.content.parsing.values import Value, load
from checkpoints.models import Action, Run, Share, Tally
from checkpoints.policy.conditions import Measure, Total
from checkpoints.policy.services.lost_actions import may_lack_an_action
from checkpoints.policy.storage import Ledger, add_shares, read_measure, tallies_of
from checkpoints.policy.totals import (
    MOST_GROUPS,
    NOTHING,
    Amount,
    Owners,
    amount_of,
    covers,
    groups_of,
    total_of,
)
from checkpoints.runs.queries.prepared import tags_named

Status = Action.Status
_UNDER_WAY = (Status.WAITING, Status.APPROVED, Status.RELEASED)


class Part(NamedTuple):
    """What an action is to one tally."""

    tally: Tally
    amount: Amount
    groups: list[UUID]
    expires_at: datetime


def counts(action: Action) -> bool:
    """A failure that is disputed may have happened after all, so it counts until it is settled."""
    if action.run.origin_id:
        return False
    is_disputed = action.status == Status.FAILED and action.disputed_at is not None
    return action.status in (*_UNDER_WAY, Status.DONE) or is_disputed


def customers_of(run: Run) -> list[str]:
    return [str(tag.value) for tag in tags_named(run, "customer")]


def parts_of(action: Action, tallies: Iterable[Tally], ledger: Ledger) -> dict[Measure, Part]:
    run, params = action.run, load(action.params)
    measures = {read_measure(tally.measure): tally for tally in tallies}
    customers = customers_of(run) if any(each.per == "customer" for each in measures) else []
    owners = Owners(run.user_id, customers, str(run.id), run.agent.name)
    return {
        measure: Part(
            tally,
            amount_of(measure, params),
            [ledger.group(tally, name) for name in groups_of(measure, params, owners)],
            action.claimed_at + timedelta(hours=measure.hours),
        )
        for measure, tally in measures.items()
    }


def covering(tallies: Iterable[Tally], action: Action) -> list[Tally]:
    name, agent = action.name, action.run.agent.name
    return [tally for tally in tallies if covers(read_measure(tally.measure), name, agent)]


def corrections(
    action: Action, parts: Collection[Part], shares: Sequence[Share], ledger: Ledger
) -> list[Share]:
    """The new shares with which the action's own would add up to its `parts`."""
    wanted: dict[UUID, Amount] = {}
    where = {share.group: (share.tally_id, share.expires_at) for share in shares}
    # An action that had left the window before its tally began was never in it.
    for part in (each for each in parts if each.expires_at > each.tally.created_at):
        for group in part.groups:
            wanted[group], where[group] = part.amount, (part.tally.id, part.expires_at)
    stored, now = ledger.by_group(shares), timezone.now()
    return [
        ledger.new_share(
            change,
            tally_id=tally_id,
            action_id=action.id,
            group=group,
            created_at=now,
            expires_at=expires_at,
        )
        for group, (tally_id, expires_at) in where.items()
        if (change := wanted.get(group, NOTHING) - stored[group])
    ]


def lock_policy(tenant_id: UUID, *, to_change: bool = False) -> None:
    """Claims and edits share this lock, so a change to the policy falls between them."""
    lock_until_commit([tenant_id], shared=not to_change)


class ActionTotals:
    """The totals of one action, saved or not. Unless `lock` is called, nothing is written."""

    def __init__(self, action: Action) -> None:
        self._action = action
        self._may_write = self._has_groups = False
        # Whether the parameter at a pointer was typed by someone who sees values masked.
        self.is_guess: Callable[[str], bool] = lambda pointer: False

    def lock(self) -> None:
        """Call this after the run's lock and before any stream's. A fork waits for nothing.

        Its groups are locked only once a total is asked for, since other claims then wait.
        """
        if not self._action.run.origin_id:
            lock_policy(self._action.tenant_id)
            self._may_write = True

    def lock_groups(self) -> None:
        if self._may_write and not self._has_groups:
            parts = self._parts.values()
            lock_until_commit({group for part in parts for group in part.groups[:MOST_GROUPS]})
            self._has_groups = True

    def find(self, measures: Collection[Measure]) -> dict[Measure, Total]:
        """Those that no filled tally keeps are left out, so they cannot be evaluated."""
        parts = {
            measure: part
            for measure in measures
            if (part := self._parts.get(measure))
            and part.tally.is_filled
            and 0 < len(part.groups) <= MOST_GROUPS
            and not self._guesses_at_a_secret(measure.per)
        }
        if not parts:
            return {}
        run = self._action.run
        lacking = {each for each in parts if may_lack_an_action(each, run, timezone.now())}
        self.lock_groups()
        groups, now = [group for part in parts.values() for group in part.groups], timezone.now()
        if self._may_write:
            sums = self._ledger.settle(groups, now, if_worthwhile=True)
        else:
            sums = self._ledger.peek(groups, now)
        own = self._ledger.by_group(each for each in self._shares if each.expires_at > now)
        totals = {}
        for measure, part in parts.items():
            amount = total_of(part.amount, (sums[group] - own[group] for group in part.groups))
            is_lacking = measure in lacking
            totals[measure] = Total(None if is_lacking else amount, _kept(part, now, is_lacking))
        return totals

    def count(self) -> None:
        """Count the claim or the edit, before the locks end."""
        if self._may_write and self._parts:
            self.lock_groups()
            add_shares(corrections(self._action, self._parts.values(), self._shares, self._ledger))

    def _guesses_at_a_secret(self, per: str) -> bool:
        """The verdict on an edit would tell whether other actions went to that masked value."""
        if not (per.startswith("/") and self.is_guess(per)):
            return False
        params = load(self._action.params)
        return resolve_each(params, per) != resolve_each(Masker(params).mask(params), per)

    @cached_property
    def _ledger(self) -> Ledger:
        return Ledger(self._action.run.tenant_id)

    @cached_property
    def _parts(self) -> dict[Measure, Part]:
        tallies = covering(tallies_of(self._action.run.tenant_id), self._action)
        return parts_of(self._action, tallies, self._ledger) if tallies else {}

    @cached_property
    def _shares(self) -> list[Share]:
        is_new = self._action._state.adding
        return [] if is_new else list(Share.objects.filter(action_id=self._action.id))


def lock_totals(action: Action) -> None:
    """For a claim that writes to its run's stream before the policy is applied to it."""
    totals = ActionTotals(action)
    totals.lock()
    totals.lock_groups()


def _kept(part: Part, now: datetime, is_lacking: bool) -> Value:
    """Where `shown_total` finds the other actions. No amount of theirs is copied."""
    own = None if part.amount.unreadable else str(part.amount.number)
    groups: list[Value] = [str(group) for group in part.groups]
    return {"own": own, "groups": groups, "at": now.isoformat(), "lost": is_lacking}


def recount(actions: Iterable[Action], tallies: Sequence[Tally]) -> None:
    """Correct what these actions of locked runs count for. Doing it twice changes nothing."""
    covered = {action: found for action in actions if (found := covering(tallies, action))}
    if not covered:
        return
    ledger, shares = Ledger(tallies[0].tenant_id), shares_by_action(covered, tallies)
    new = []
    for action, found in covered.items():
        parts = parts_of(action, found, ledger) if counts(action) else {}
        new += corrections(action, parts.values(), shares[action.id], ledger)
    add_shares(new)


def shares_by_action(
    actions: Collection[Action], tallies: Iterable[Tally]
) -> dict[UUID | None, list[Share]]:
    found: dict[UUID | None, list[Share]] = {action.id: [] for action in actions}
    tally_ids = [tally.id for tally in tallies]
    for share in Share.objects.filter(action_id__in=list(found), tally_id__in=tally_ids):
        found[share.action_id].append(share)
    return found


def recount_saved_action(instance: Action, created: bool, **signal: Any) -> None:
    """Follows each save of an action, whatever ended it or changed its outcome.

    An action that is under way was counted by its claim or its edit.
    """
    if not created and instance.status not in _UNDER_WAY:
        recount([instance], tallies_of(instance.tenant_id))


def recount_for_customers(run: Run, seq: int, **signal: Any) -> None:
    """A run's earlier actions count for a customer that it is filed under later."""
    tallies = tallies_of(run.tenant_id)
    by_customer = [each for each in tallies if read_measure(each.measure).per == "customer"]
    if by_customer and run.tags.filter(name="customer", first_seq=seq).exists():
        recount(run.actions.defer("encrypted_result"), by_customer)
