"""Check the stored totals, since a doctored one would let actions pass a limit.

They have no entries. They are checked against the actions, which are checked against the log.
"""

from collections.abc import Iterator
from itertools import islice
from uuid import UUID

from django.db.models import Exists, OuterRef
from django.utils import timezone

from audit.database import snapshot
from audit.findings import Finding
from audit.keys.encryption import Damaged
from audit.models import Log
from checkpoints.models import Action, Share, Tally
from checkpoints.policy.queries import current_policy
from checkpoints.policy.rules import load_rules
from checkpoints.policy.services.counting import (
    corrections,
    counts,
    covering,
    parts_of,
    shares_by_action,
)
from checkpoints.policy.storage import (
    DAMAGED,
    NEW,
    SUM_IS_DUE,
    Ledger,
    is_in_sum,
    stored_measure,
)
from checkpoints.policy.totals import Amount
from tenants.models import Tenant

_AT_ONCE = 200


def share_findings(log: Log, stream_ids: list[UUID]) -> Iterator[Finding]:
    """Each action's shares must add up to what it counts for."""
    if not (tallies := list(Tally.objects.filter(tenant__log=log, is_filled=True))):
        return
    ledger = Ledger(tallies[0].tenant_id)
    rows = Action.objects.filter(run__stream__in=stream_ids).defer("encrypted_result")
    actions = rows.select_related("run__stream", "run__agent").iterator(_AT_ONCE)
    while batch := list(islice(actions, _AT_ONCE)):
        shares = shares_by_action(batch, tallies)
        for action in batch:
            if not _agrees(action, tallies, shares[action.id], ledger):
                text = f"action {action.id} differs from what the policy's totals hold of it"
                yield Finding(text, action.run.stream_id)


def _agrees(action: Action, tallies: list[Tally], shares: list[Share], ledger: Ledger) -> bool:
    try:
        parts = parts_of(action, covering(tallies, action), ledger) if counts(action) else {}
    except (Damaged, TypeError, ValueError):
        return False
    is_marked_erased = any(not share.encrypted_amount for share in shares)
    return not is_marked_erased and not corrections(action, parts.values(), shares, ledger)


def sum_findings(log: Log) -> Iterator[Finding]:
    """The policy's totals must all be kept, and each running sum must be that of its shares."""
    for tenant in Tenant.objects.filter(log=log):
        with snapshot():
            policy = current_policy(tenant)
            filled = tenant.tallies.filter(is_filled=True, created_at__lte=timezone.now())
            kept = set(filled.values_list("measure", flat=True))
        if not _asked_for(policy.rules) <= kept:
            yield Finding("a total that the policy asks for is not kept")
        # Those of an ended tally count for nothing any more.
        shares = Share.objects.filter(tally_id__in=tenant.tallies.values("id"))
        ledger = Ledger(tenant.id)
        groups = shares.order_by("group").values_list("group", flat=True).distinct()
        page = list(groups[:_AT_ONCE])
        while page:
            with snapshot():
                wrong = _wrong_groups(page, ledger)
            for group in wrong:
                yield Finding(f"the policy's total {group} differs from the actions in it")
            page = list(groups.filter(group__gt=page[-1])[:_AT_ONCE])


def _asked_for(rules: str) -> set[str]:
    try:
        return {stored_measure(each) for rule in load_rules(rules) for each in rule.measures}
    except (LookupError, TypeError, ValueError):
        # The comparison with the log reports rules that were changed.
        return set()


def _wrong_groups(groups: list[UUID], ledger: Ledger) -> list[UUID]:
    rows = Share.objects.filter(group__in=groups).annotate(
        has_action=Exists(Action.objects.filter(id=OuterRef("action_id")))
    )
    differences = dict.fromkeys(groups, Amount())
    wrong, orphans, erased = set[UUID](), set[tuple[UUID, UUID]](), set[tuple[UUID, UUID]]()
    for share in rows.iterator(2000):
        amount = ledger.amount(share)
        if amount == DAMAGED or not _is_due_in_time(share):
            wrong.add(share.group)
        elif share.action_id is None:
            differences[share.group] -= amount
        elif is_in_sum(share):
            differences[share.group] += amount
        if share.action_id and not share.has_action:
            (orphans if share.encrypted_amount else erased).add((share.group, share.action_id))
    wrong |= {group for group, _ in orphans - erased}
    return [group for group in groups if group in wrong or differences[group]]


def _is_due_in_time(share: Share) -> bool:
    if share.action_id is None:
        return share.due_at == SUM_IS_DUE
    if share.due_at is None:
        return share.expires_at <= timezone.now()
    return share.due_at in (NEW, share.expires_at)
