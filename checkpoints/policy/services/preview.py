"""Try a draft of the policy on the last 30 days, beside the policy in force.

It is not one transaction and locks nothing, since it must not hold agents up.
"""

import threading
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from decimal import Decimal
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from audit.keys.encryption import Damaged
from audit.recording import record
from audit.refusals import Erased, Forbidden, Refusal
from checkpoints.events import Event
from checkpoints.grounds.titles import title_of
from checkpoints.models import Action, RunTag
from checkpoints.policy.conditions import Measure
from checkpoints.policy.queries import current_policy, unrestricted_actions
from checkpoints.policy.rules import Rule, load_rules
from checkpoints.policy.services.past_claims import PastAction
from checkpoints.policy.services.validation import checked_rules
from checkpoints.policy.verdicts import Verdict
from checkpoints.policy.what_if import Outcome, WhatIf
from checkpoints.visibility.masking import shown
from tenants.access import Caller, Right, may, require
from tenants.models import Tenant

PREVIEW_DAYS = 30
# A preview ends at whichever comes first, and says where the next part begins. What the totals
# need from before that part gets as long again.
MOST_ACTIONS = 10_000
MOST_SECONDS = 5.0
MOST_EARLIER_ACTIONS = 20_000
_AT_ONCE = 100
_SECONDS_TO_WAIT = 2.0

# A process's threads share one core, so two previews at once would slow its agents' calls.
_one_at_a_time = threading.Lock()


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
    """An action that people rejected or edited, and that the draft would free. It is masked."""

    action: Action
    title: str
    was: str
    reason: str
    rule: str
    is_free_now: bool
    # False if the rule that may free it looks at a masked value.
    is_certain: bool


@dataclass
class Effect:
    since: datetime
    # Where the next part begins, if this one did not reach the present.
    next_since: datetime | None = None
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
                title, reason = _title_as_claimed(past.action), shown(past.reason)
                self.overruled.append(
                    Overruled(
                        past.action, title, past.was, reason, rule.name, now.final.frees, is_sure
                    )
                )

    def _compare(self, now: Verdict, draft: Verdict) -> None:
        before, after = ((each.denied, each.approvals) for each in (now, draft))
        self.total += 1
        self.stricter += after > before
        self.looser += after < before
        self.freed += draft.frees and not now.frees
        self.unclear += draft.unclear
        self.by_rule[draft.rule.name if draft.rule else ""] += 1
        self.unclear_by_rule.update(rule.name for rule in draft.unclear_rules)


def may_preview(actor: Caller, tenant: Tenant) -> bool:
    return may(actor, Right.DRAFT_POLICY, tenant.id) and may(actor, Right.READ, tenant.id)


def preview_policy(
    tenant: Tenant, *, actor: Caller, rules: bytes, since: datetime | None = None
) -> Effect:
    """`since` is where an earlier part stopped."""
    require(actor, Right.DRAFT_POLICY, tenant.id)
    if not may_preview(actor, tenant):
        detail = "A preview tells what runs hold, so it takes the right to read them."
        raise Forbidden("forbidden", f"{detail} Ask a reviewer to try the draft.")
    draft = load_rules(checked_rules(rules))
    present = timezone.now()
    earliest = present - timedelta(days=PREVIEW_DAYS)
    if not _one_at_a_time.acquire(timeout=_SECONDS_TO_WAIT):
        raise Refusal("preview_busy", "Another preview is under way. Try again in a moment.")
    try:
        effect = _replay(tenant, draft, min(max(since or earliest, earliest), present))
    finally:
        _one_at_a_time.release()
    ids = [each.action.id for each in effect.overruled]
    content = {"what": "the effect of a draft policy", "ids": ids}
    record(actor.stream_in(tenant), Event.LISTED, actor=actor, content=content)
    return effect


def _replay(tenant: Tenant, rules: Sequence[Rule], since: datetime) -> Effect:
    in_force, draft = WhatIf(load_rules(current_policy(tenant).rules)), WhatIf(rules)
    effect, actions = Effect(since), unrestricted_actions(tenant).order_by("claimed_at", "position")
    for past in _before(actions, since, in_force.measures | draft.measures):
        in_force.count(past.claim)
        draft.count(past.claim)
    deadline, last = time.monotonic() + MOST_SECONDS, None
    ids = actions.filter(claimed_at__gte=since).values_list("id", flat=True)[: 2 * MOST_ACTIONS]
    for number, (action, customers) in enumerate(_fetch(list(ids))):
        is_enough = number >= MOST_ACTIONS or time.monotonic() > deadline
        # Claims of one instant stay in one part, since the next begins at a time.
        if is_enough and last and action.claimed_at > last:
            effect.next_since = action.claimed_at
            break
        last = action.claimed_at
        try:
            past = PastAction(action, customers)
            effect.add(past, in_force.judge(past.claim), draft.judge(past.claim), rules)
        except Erased:
            continue
        except Damaged:
            effect.damaged += 1
    effect.overruled.reverse()
    return effect


def _before(
    actions: QuerySet[Action], since: datetime, measures: Collection[Measure]
) -> Iterator[PastAction]:
    """The earlier actions that the totals' windows reach back to."""
    if not measures:
        return
    start = since - timedelta(hours=max(each.hours for each in measures))
    rows = actions.filter(claimed_at__gt=start, claimed_at__lt=since)
    if not any("*" in each.action for each in measures):
        rows = rows.filter(name__in={each.action for each in measures})
    rows = rows.exclude(status=Action.Status.DENIED)
    ids = list(rows.values_list("id", flat=True)[: MOST_EARLIER_ACTIONS + 1])
    deadline = time.monotonic() + MOST_SECONDS
    for action, customers in _fetch(ids):
        if len(ids) > MOST_EARLIER_ACTIONS or time.monotonic() > deadline:
            raise Refusal(
                "preview_too_large",
                "The totals of the draft, or of the rules in force, reach back to more actions "
                "than a preview reads. Give them a shorter time, or actions’ names without *.",
            )
        try:
            yield PastAction(action, customers)
        except (Erased, Damaged):
            continue


def _fetch(ids: Sequence[UUID]) -> Iterator[tuple[Action, list[str]]]:
    """In this order, each with its run's customers. One that is restricted meanwhile drops out."""
    rows = Action.objects.filter(run__restricted=False)
    rows = rows.select_related("run__stream", "run__agent", "review")
    rows = rows.defer("encrypted_result", "encrypted_other_report", "run__encrypted_plan")
    for start in range(0, len(ids), _AT_ONCE):
        batch = ids[start : start + _AT_ONCE]
        found = rows.prefetch_related("review__decisions").in_bulk(batch)
        tags = RunTag.objects.filter(
            run__in={each.run_id for each in found.values()}, name="customer"
        )
        customers = defaultdict(list)
        for run_id, value in tags.values_list("run", "value"):
            customers[run_id].append(value)
        yield from ((found[each], customers[found[each].run_id]) for each in batch if each in found)


def _title_as_claimed(action: Action) -> str:
    claimed = copy(action)
    claimed.encrypted_edited_params = b""
    return title_of(claimed, limit=200)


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
