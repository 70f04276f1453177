"""What a reader is shown of the total that a claim or an edit met.

It is added up for each reader from the shares as they stood then. So it leaves out, without a
trace, the runs that the reader may not see or that were erased since, and every masked value.
"""

from datetime import datetime
from decimal import Decimal
from typing import Any, NamedTuple, cast
from uuid import UUID

from django.db.models import Exists, OuterRef

from checkpoints.content.parsing.values import Number, Value, load
from checkpoints.models import Action, Share
from checkpoints.policy.conditions import Measure
from checkpoints.policy.services.counting import customers_of
from checkpoints.policy.storage import Ledger
from checkpoints.policy.totals import Amount, Owners, amount_of, groups_of, spellings_of_groups
from checkpoints.visibility.masking import lens_of
from tenants.access import Caller

# What one total may cost a page: so many shares, and so many actions opened to see what is masked.
MOST_SHARES = 10_000
MOST_OPENED = 300
# No card or account number is this short.
_SHORT_NUMBER = 10**9


class ShownTotal(NamedTuple):
    # None if the action's own amount or group is missing or masked.
    amount: Decimal | None
    # There were too many actions to add, so `amount` is that of the newest.
    is_partial: bool = False


def shown_total(action: Action, measure: Measure, kept: Value, actor: Caller) -> ShownTotal:
    """`kept` is the `Total.kept` of this action, which the reader may see."""
    noted = cast(dict[str, Any], kept)
    if not noted or noted["own"] is None or _is_masked(action, measure, Decimal(noted["own"])):
        return ShownTotal(None)
    ledger, at = Ledger(action.tenant_id), datetime.fromisoformat(noted["at"])
    sums = [_others(action, measure, UUID(each), at, actor, ledger) for each in noted["groups"]]
    totals = ((Amount(Decimal(noted["own"])) + amount).number for amount, _ in sums)
    return ShownTotal(max(totals), any(is_partial for _, is_partial in sums))


def _others(
    action: Action, measure: Measure, group: UUID, at: datetime, actor: Caller, ledger: Ledger
) -> tuple[Amount, bool]:
    seen = Action.objects.visible_to(actor).filter(id=OuterRef("action_id"))
    shares = Share.objects.filter(Exists(seen), group=group, expires_at__gt=at, created_at__lte=at)
    shares = shares.exclude(action_id=action.id).annotate(
        has_secrets=Exists(seen.exclude(run__encrypted_secret_list=b""))
    )
    newest = list(shares.order_by("-expires_at", "action_id")[: MOST_SHARES + 1])
    amounts: dict[Any, Amount] = {}
    doubtful = set()
    for share in newest:
        amounts[share.action_id] = amounts.get(share.action_id, Amount()) + ledger.amount(share)
        if share.has_secrets or measure.per not in ("agent", "run"):
            doubtful.add(share.action_id)
    if is_cut := len(newest) > MOST_SHARES:
        # Its other shares may be among those that were not read.
        del amounts[newest[-1].action_id]
    numbers = {
        key: each.number for key, each in amounts.items() if each.number and not each.unreadable
    }
    to_open = [key for key, number in numbers.items() if key in doubtful or number >= _SHORT_NUMBER]
    opened = Action.objects.filter(id__in=to_open[:MOST_OPENED]).defer("encrypted_result")
    left_out = set(to_open[MOST_OPENED:]) | {
        each.id
        for each in opened.select_related("run__stream", "run__agent")
        if _is_masked(each, measure, numbers[each.id])
    }
    shown = (Amount(number) for key, number in numbers.items() if key not in left_out)
    return sum(shown, Amount()), is_cut or len(to_open) > MOST_OPENED


def _is_masked(action: Action, measure: Measure, number: Decimal) -> bool:
    """Whether a reader is kept from what the action adds, or from whose total it is in."""
    run = action.run
    versions = [load(each) for each in {action.claimed_params, action.params}]
    lens = lens_of(action, *versions)
    customers = customers_of(run) if measure.per == "customer" else []
    owners = Owners(run.user_id, customers, str(run.id), run.agent.name)
    for params, shown in ((each, lens.value(each)) for each in versions):
        if amount_of(measure, params) != amount_of(measure, shown):
            return True
        if groups_of(measure, params, owners) != groups_of(measure, shown, owners):
            return True
        if any(lens.mask(each) != each for each in spellings_of_groups(measure, params, owners)):
            return True
    # The number may be that of an edit between those two versions.
    written = Number(str(number))
    return measure.field is not None and lens.value(written) != written
