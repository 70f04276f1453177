"""What a policy would have said to past claims, one after the other. It reads no database.

Each verdict changes the totals that later claims meet. An action that the policy frees counts as
the agent asked for it, one that it denies never counts, and one that waits fares as it really did.
"""

import heapq
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial
from itertools import count, pairwise

from checkpoints.content.parsing.values import Value
from checkpoints.policy import totals
from checkpoints.policy.conditions import Facts, Lookup, Measure, NoRecord, Record, Total
from checkpoints.policy.rules import Rule
from checkpoints.policy.totals import NOTHING, Amount, Owners
from checkpoints.policy.verdicts import Verdict, judge


@dataclass(frozen=True)
class PastClaim:
    at: datetime
    name: str
    owners: Owners
    params: Value
    record: Callable[[Lookup], Record | NoRecord]
    warnings: Callable[[], frozenset[str] | None]
    # When reviewers changed the parameters, and to what.
    edits: Sequence[tuple[datetime, Value]] = ()
    # When it was rejected or became void.
    turned_down_at: datetime | None = None
    # Whether a person's rejection still binds the run's actions of this name.
    stands_rejected: bool = False
    failed_at: datetime | None = None
    # Whether it needed a person whatever the policy said, as after a rollback.
    was_doubted: bool = False


@dataclass(frozen=True)
class Outcome:
    # What the rules say.
    verdict: Verdict
    # What the gate would have done with that.
    final: Verdict


class WhatIf:
    """Give it the claims in the order in which they were made."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self._rules = rules
        self.measures = frozenset(measure for rule in rules for measure in rule.measures)
        self._sums: dict[tuple[Measure, str], Amount] = defaultdict(lambda: NOTHING)
        # A heap of what is still to be added to the sums, or taken from them.
        self._changes: list[tuple[datetime, int, tuple[Measure, str], Amount]] = []
        self._order = count()
        self._rejections: dict[tuple[str, str], datetime] = {}

    def judge(self, claim: PastClaim) -> Outcome:
        facts = Facts(
            claim.name,
            claim.owners.agent,
            claim.params,
            record=claim.record,
            totals=partial(self._totals, claim),
            warnings=claim.warnings,
        )
        final = verdict = judge(self._rules, facts)
        rejected_at = self._rejections.get((claim.owners.run, claim.name))
        if verdict.frees and (claim.was_doubted or (rejected_at and rejected_at <= claim.at)):
            final = Verdict(1)
        if final.frees:
            self.count(replace(claim, edits=(), turned_down_at=None, stands_rejected=False))
        elif not final.denied:
            self.count(claim)
        return Outcome(verdict, final)

    def count(self, claim: PastClaim) -> None:
        """Let a claim count in later totals, as it really fared."""
        if claim.stands_rejected and claim.turned_down_at:
            self._rejections.setdefault((claim.owners.run, claim.name), claim.turned_down_at)
        for measure in self.measures:
            if not totals.covers(measure, claim.name, claim.owners.agent):
                continue
            expiry = claim.at + timedelta(hours=measure.hours)
            end = min(filter(None, (expiry, claim.turned_down_at, claim.failed_at)))
            stages = [(claim.at, claim.params), *claim.edits, (end, None)]
            for (start, params), (until, _) in pairwise(stages):
                if start < end:
                    amount = totals.amount_of(measure, params)
                    for group in totals.groups_of(measure, params, claim.owners):
                        self._change(start, (measure, group), amount)
                        self._change(min(until, end), (measure, group), NOTHING - amount)

    def _change(self, at: datetime, key: tuple[Measure, str], amount: Amount) -> None:
        heapq.heappush(self._changes, (at, next(self._order), key, amount))

    def _totals(self, claim: PastClaim, measures: Collection[Measure]) -> dict[Measure, Total]:
        while self._changes and self._changes[0][0] <= claim.at:
            *_, key, amount = heapq.heappop(self._changes)
            self._sums[key] += amount
        found = {}
        for measure in measures:
            groups = totals.groups_of(measure, claim.params, claim.owners)
            own = totals.amount_of(measure, claim.params)
            others = (self._sums[measure, group] for group in groups)
            found[measure] = Total(totals.total_of(own, others))
        return found
