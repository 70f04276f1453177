"""What an action keeps of each verdict on it: a line of JSON for the claim, and one for each edit.

A line names its rules, since a version of the policy never changes, and holds what was found.
"""

import secrets
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, cast

from checkpoints.content.masking.masker import Masker
from checkpoints.content.parsing.pointers import resolve_each
from checkpoints.content.parsing.values import Value, dump, load
from checkpoints.models import Action
from checkpoints.policy.conditions import NoRecord, Record, RecordCondition, Total, fits
from checkpoints.policy.verdicts import Reason, Verdict

MOST_VALUES = 20
_LONGEST_VALUE = 1000
# If no rule matches, so many of the rules that came nearest to freeing the action are kept.
_MOST_MISSED = 5


def kept_line(verdict: Verdict, *, version: int, is_edit: bool, stands: bool) -> bytes:
    """A verdict `stands` unless it is on an edit, and asks for less than the one before."""
    by_rule: dict[str, list[Reason]] = defaultdict(list)
    for reason in verdict.reasons:
        by_rule[reason.rule.name].append(reason)
    if verdict.rule:
        names = [rule.name for rule in verdict.asking or [verdict.rule]]
    else:
        names = sorted(by_rule, key=lambda name: sum(not each.holds for each in by_rule[name]))
        del names[_MOST_MISSED:]
    line = {
        # The log holds a hash of these lines, from which a masked value could else be guessed.
        "salt": secrets.token_hex(16),
        "version": version,
        "edit": is_edit,
        "stands": stands,
        "rules": {name: [*map(_kept, by_rule[name])] for name in names},
    }
    return dump(line) + b"\n"


def kept_lines(action: Action) -> list[dict[str, Any]]:
    return [cast(dict[str, Any], load(line)) for line in action.reasons.splitlines()]


def _kept(reason: Reason) -> dict[str, Any]:
    kept, found = {"holds": reason.holds}, reason.found
    if isinstance(found, NoRecord):
        return {**kept, "no_record": found.value}
    if isinstance(found, Record):
        assert isinstance(reason.condition, RecordCondition)
        return {**kept, **_values(found, reason.condition, reason.holds)}
    if isinstance(found, Total):
        return {**kept, "total": found.kept}
    return kept if found is None else {**kept, "warnings": sorted(found)}


def _values(record: Record, condition: RecordCondition, holds: bool | None) -> dict[str, Any]:
    """The field's values, those that decided first. Only they are kept of the record."""
    values, is_complete = resolve_each(record.value, condition.field)
    # Whether a value is a secret can depend on the fields around it, which are not kept.
    masked: Sequence[Value] = resolve_each(
        Masker(record.value).mask(record.value), condition.field
    )[0]
    if len(masked) != len(values):
        masked = ["••••"] * len(values)
    places = sorted(
        range(len(values)), key=lambda at: fits(values[at], condition.op, condition.value) != holds
    )[:MOST_VALUES]
    return {
        "seq": record.seq,
        "complete": is_complete,
        "count": len(values),
        "values": [_short(values[at]) for at in places],
        "masked": [_short(masked[at]) for at in places],
    }


def _short(value: Value) -> Value:
    """A long text is left out whole, since a secret that is cut in two could not be masked."""
    if isinstance(value, dict | list):
        return "(a list)" if isinstance(value, list) else "(an object)"
    size = len(str(value))
    return f"({size:,} characters)" if size > _LONGEST_VALUE else value
