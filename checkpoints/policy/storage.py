"""Running sums that slide with their window, so that no claim has to add its window up.

Each change to what an action counts for is a new `Share`, and a group's total is the sum of its
shares that have not expired. Most of those are in the group's running sum. The rest are *due*: new
ones to add, and expired ones to subtract. One query gives the running sum and the due shares, and
now and then `settle` moves those into it.

Only whoever holds a group's lock changes or deletes its live rows. So stops, results and erasures,
which only insert, wait for no claim.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import astuple
from datetime import UTC, datetime
from decimal import Decimal
from functools import lru_cache
from typing import Any
from uuid import UUID

from django.db.models import F, QuerySet

from audit.keys.encryption import Damaged, decrypt, encrypt
from audit.models import Log
from audit.statements import inserting, prepared, write
from checkpoints.models import Share, Tally
from checkpoints.policy.conditions import Measure
from checkpoints.policy.totals import NOTHING, Amount

# `Share.due_at` of a running sum, and of a share that is not in it yet. Both are always due.
SUM_IS_DUE = datetime(2000, 1, 1, tzinfo=UTC)
NEW = datetime(2000, 1, 2, tzinfo=UTC)
# What a row that does not decrypt is read as. No real shares add up to its opposite.
DAMAGED = Amount(unreadable=10**12)

# A claim settles a group that has this many due shares. Below it, reading them is cheaper.
_WORTH_SETTLING = 16
_READ_AT_ONCE = 5000
_WRITTEN_AT_ONCE = 500


def stored_measure(measure: Measure) -> str:
    return json.dumps(astuple(measure))


@lru_cache(maxsize=1024)
def read_measure(stored: str) -> Measure:
    action, agents, *rest = json.loads(stored)
    return Measure(action, tuple(agents), *rest)


@prepared
def tallies_of(tenant_id: UUID) -> QuerySet[Tally]:
    return Tally.objects.filter(tenant=tenant_id)


@prepared
def _log_of(tenant_id: UUID) -> QuerySet[Log]:
    return Log.objects.filter(tenant=tenant_id).only("wrapped_mac_key")


def _due(now: datetime, *groups: UUID) -> QuerySet[Share]:
    return Share.objects.filter(group__in=groups, due_at__lte=now)


@prepared
def _first_due(now: datetime, *groups: UUID) -> QuerySet[Share]:
    """The running sums come first."""
    return _due(now, *groups).order_by("due_at")[:_READ_AT_ONCE]


def is_in_sum(share: Share) -> bool:
    return share.due_at == share.expires_at


def add_shares(shares: Sequence[Share]) -> None:
    for start in range(0, len(shares), _WRITTEN_AT_ONCE):
        write(inserting(*shares[start : start + _WRITTEN_AT_ONCE]))


def mark_erased(action_ids: QuerySet[Any, Any], now: datetime) -> None:
    """Take the actions out of every total. `Ledger.settle` then deletes what is left of them."""
    shares = Share.objects.filter(action_id__in=action_ids)
    shares.filter(due_at=None).delete()
    live = shares.values("tenant_id", "tally_id", "action_id", "group").distinct()
    add_shares([Share(**each, created_at=now, expires_at=now, due_at=NEW) for each in live])


class Ledger:
    """One tenant's shares. Its keys stem from the log's, so a new master key changes no row."""

    def __init__(self, tenant_id: UUID) -> None:
        self._tenant_id = tenant_id
        [self._log] = _log_of(tenant_id)
        self._key = self._log.mac(b"totals key")

    def group(self, tally: Tally, name: str) -> UUID:
        message = json.dumps([str(tally.id), tally.measure, name]).encode()
        return UUID(bytes=self._log.mac(b"totals group\n" + message)[:16])

    def new_share(self, amount: Amount, *, due_at: datetime = NEW, **columns: Any) -> Share:
        share = Share(tenant_id=self._tenant_id, due_at=due_at, **columns)
        plain = f"{amount.number} {amount.unreadable}".encode()
        share.encrypted_amount = encrypt(self._key, plain, associated_data=_associated_data(share))
        return share

    def new_sum(self, amount: Amount, *, tally_id: UUID, group: UUID) -> Share:
        times = dict.fromkeys(("due_at", "created_at", "expires_at"), SUM_IS_DUE)
        return self.new_share(amount.normalized(), tally_id=tally_id, group=group, **times)

    def amount(self, share: Share) -> Amount:
        if not share.encrypted_amount:
            return NOTHING
        try:
            plain = decrypt(
                self._key, share.encrypted_amount, associated_data=_associated_data(share)
            )
        except Damaged:
            return DAMAGED
        number, unreadable = plain.decode().split()
        return Amount(Decimal(number), int(unreadable))

    def by_group(self, shares: Iterable[Share]) -> dict[UUID, Amount]:
        sums: dict[UUID, Amount] = defaultdict(Amount)
        for share in shares:
            sums[share.group] += self.amount(share)
        return sums

    def peek(self, groups: Collection[UUID], now: datetime) -> dict[UUID, Amount]:
        """The groups' totals, for a caller who holds no lock and writes nothing."""
        return self._totals(_with_erased(list(_due(now, *groups))), now)

    def settle(
        self, groups: Collection[UUID], now: datetime, *, if_worthwhile: bool = False
    ) -> dict[UUID, Amount]:
        """Bring the running sums of these locked groups up to date, and return their totals."""
        while True:
            due = _first_due(now, *groups)
            is_all = len(due) < _READ_AT_ONCE
            rows: dict[UUID, list[Share]] = defaultdict(list)
            for share in (due := _with_erased(due)):
                rows[share.group].append(share)
            totals = self._totals(due, now)
            least = _WORTH_SETTLING if if_worthwhile and is_all else 1
            self._store([each for each in rows.values() if len(each) >= least], totals, now)
            if is_all:
                return totals

    def _totals(self, due: list[Share], now: datetime) -> dict[UUID, Amount]:
        totals: dict[UUID, Amount] = defaultdict(Amount)
        erased = _erased(due)
        for share in due:
            counts = share.expires_at > now and share.action_id not in erased
            if share.action_id is None or (counts and not is_in_sum(share)):
                totals[share.group] += self.amount(share)
            elif is_in_sum(share) and not counts:
                totals[share.group] -= self.amount(share)
        return totals

    def _store(self, groups: list[list[Share]], totals: dict[UUID, Amount], now: datetime) -> None:
        gone, added, expired, sums = list[int](), list[int](), list[int](), list[Share]()
        for due in groups:
            erased = _erased(due)
            for share in due:
                if share.action_id is None or share.action_id in erased:
                    gone.append(share.id)
                else:
                    (added if share.expires_at > now else expired).append(share.id)
            if total := totals[due[0].group]:
                sums.append(self.new_sum(total, tally_id=due[0].tally_id, group=due[0].group))
        for rows in _in_batches(gone):
            rows.delete()
        for rows in _in_batches(added):
            rows.update(due_at=F("expires_at"))
        for rows in _in_batches(expired):
            rows.update(due_at=None)
        add_shares(sums)


def _erased(shares: list[Share]) -> set[UUID]:
    return {each.action_id for each in shares if each.action_id and not each.encrypted_amount}


def _with_erased(due: list[Share]) -> list[Share]:
    """Add the other shares that erased actions have in these groups, due or not."""
    if not (erased := _erased(due)):
        return due
    others = Share.objects.filter(action_id__in=erased, group__in={each.group for each in due})
    return list({*due, *others})


def _in_batches(ids: list[int]) -> Iterable[QuerySet[Share]]:
    for start in range(0, len(ids), _WRITTEN_AT_ONCE):
        yield Share.objects.filter(id__in=ids[start : start + _WRITTEN_AT_ONCE])


def _associated_data(share: Share) -> str:
    times = f"{share.created_at.timestamp():.6f} {share.expires_at.timestamp():.6f}"
    return f"share {share.tally_id} {share.group} {share.action_id} {times}"
