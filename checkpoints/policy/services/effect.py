"""Try a draft of the policy on the last 30 days, beside the policy in force.

It is not one transaction and locks nothing, since it must not hold agents up.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from decimal import Decimal
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import timezone

from audit.keys.encryption import Damaged
from audit.refusals import Erased
from checkpoints.models import Action, RunTag
from checkpoints.policy.queries import unrestricted_actions
from checkpoints.policy.rules import Rule
from checkpoints.policy.services.past_claims import PastAction
from checkpoints.policy.verdicts import Verdict
from checkpoints.policy.what_if import Outcome, WhatIf
from tenants.models import Tenant

PREVIEW_DAYS = 30
_AT_ONCE = 100


@dataclass
class Work:
    """What one policy would have done with the actions."""

    free: int = 0
    sampled: Decimal = Decimal(0)
    denied: int = 0
    waiting: int = 0
    approvals: int = 0
    # The waiting actions by team, with "" for any reviewer. One action may go to several teams.
    teams: Counter[str] = field(default_factory=Counter)

    def add(self, verdict: Verdict) -> None:
        if verdict.denied:
            self.denied += 1
        elif verdict.frees:
            self.free += 1
            self.sampled += verdict.sample_percent / 100
        else:
            self.waiting += 1
            self.approvals += verdict.approvals
            self.teams.update({route.team for route in verdict.routes if route.team} or [""])


@dataclass(frozen=True)
class Overruled:
    """An action that people rejected or edited, and that the draft would free."""

    action_id: UUID
    was: str
    rule: str
    is_free_now: bool
    # False if the rule that may free it looks at a masked value.
    is_certain: bool


@dataclass
class Effect:
    """It holds counts, ids and the names of rules and teams, and no content."""

    until: datetime
    now: Work = field(default_factory=Work)
    draft: Work = field(default_factory=Work)
    overruled: list[Overruled] = field(default_factory=list)
    # Also those that would still meet a person.
    all_overruled: int = 0
    approved_and_denied: int = 0
    masked: int = 0
    damaged: int = 0

    # These go by the rules alone, without the gate's own reasons to ask a person.
    total: int = 0
    stricter: int = 0
    looser: int = 0
    freed: int = 0
    unclear: int = 0
    # How many actions each of the draft's rules would have decided; "" stands for no rule.
    by_rule: Counter[str] = field(default_factory=Counter)
    unclear_by_rule: Counter[str] = field(default_factory=Counter)

    def add(self, past: PastAction, now: Outcome, draft: Outcome, rules: Sequence[Rule]) -> None:
        self._compare(now.verdict, draft.verdict)
        self.now.add(now.final)
        self.draft.add(draft.final)
        self.approved_and_denied += draft.final.denied and bool(past.action.approved_at)
        covering = [rule for rule in rules if rule.covers(past.claim.name, past.claim.owners.agent)]
        is_masked = past.is_masked_for(covering)
        self.masked += is_masked
        if past.was:
            self.all_overruled += 1
            is_sure = draft.final.frees
            rule = draft.final.rule if is_sure else is_masked and _may_free(past, draft, covering)
            if rule:
                found = Overruled(past.action.id, past.was, rule.name, now.final.frees, is_sure)
                self.overruled.append(found)

    def _compare(self, now: Verdict, draft: Verdict) -> None:
        before, after = ((each.denied, each.approvals) for each in (now, draft))
        self.total += 1
        self.stricter += after > before
        self.looser += after < before
        self.freed += draft.frees and not now.frees
        self.unclear += draft.unclear
        self.by_rule[draft.rule.name if draft.rule else ""] += 1
        self.unclear_by_rule.update(rule.name for rule in draft.unclear_rules)


class Trial:
    """`effect` is whole once `steps` is exhausted."""

    def __init__(self, tenant: Tenant, in_force: Sequence[Rule], draft: Sequence[Rule]) -> None:
        self.effect, self._rules = Effect(timezone.now()), draft
        self._in_force, self._draft = WhatIf(in_force), WhatIf(draft)
        since = self.effect.until - timedelta(days=PREVIEW_DAYS)
        actions = unrestricted_actions(tenant)
        self._within = actions.filter(claimed_at__range=(since, self.effect.until))
        # The earlier actions that the totals' windows reach back to.
        measures = self._in_force.measures | self._draft.measures
        start = since - timedelta(hours=max((each.hours for each in measures), default=0))
        before = actions.filter(claimed_at__gt=start, claimed_at__lt=since)
        if not any("*" in each.action for each in measures):
            before = before.filter(name__in={each.action for each in measures})
        self._before = before.exclude(status=Action.Status.DENIED)

    def count(self) -> int:
        return self._before.count() + self._within.count()

    def steps(self) -> Iterator[None]:
        """One for each action."""
        for action, customers in _in_order(self._before):
            yield
            with suppress(Erased, Damaged):
                claim = PastAction(action, customers).claim
                self._in_force.count(claim)
                self._draft.count(claim)
        for action, customers in _in_order(self._within):
            yield
            try:
                past = PastAction(action, customers)
                now, draft = self._in_force.judge(past.claim), self._draft.judge(past.claim)
                self.effect.add(past, now, draft, self._rules)
            except Erased:
                continue
            except Damaged:
                self.effect.damaged += 1
        self.effect.overruled.reverse()


def _in_order(actions: QuerySet[Action]) -> Iterator[tuple[Action, list[str]]]:
    """As they were claimed, each with its run's customers."""
    rows = actions.select_related("run__stream", "run__agent", "review")
    rows = rows.defer("encrypted_result", "encrypted_other_report", "run__encrypted_plan")
    rows = rows.prefetch_related("review__decisions").order_by("claimed_at", "position", "id")
    batch = list(rows[:_AT_ONCE])
    while batch:
        tags = RunTag.objects.filter(run__in={each.run_id for each in batch}, name="customer")
        customers = defaultdict(list)
        for run_id, value in tags.values_list("run", "value"):
            customers[run_id].append(value)
        yield from ((each, customers[each.run_id]) for each in batch)
        last = batch[-1]
        later = Q(claimed_at__gt=last.claimed_at) | Q(position__gt=last.position)
        later |= Q(position=last.position, id__gt=last.id)
        batch = list(rows.filter(later, claimed_at__gte=last.claimed_at)[:_AT_ONCE])


def _may_free(past: PastAction, draft: Outcome, covering: Sequence[Rule]) -> Rule | None:
    """A rule that frees, if the action waits only because of what is masked."""
    verdict = draft.verdict
    unclear = verdict.unclear_rules
    if not unclear or verdict.asking != unclear:
        return None
    failing = {reason.rule.name for reason in verdict.reasons if reason.holds is False}
    if not all(past.is_masked_for([rule]) for rule in unclear):
        return None
    return next((rule for rule in covering if rule.frees and rule.name not in failing), None)
