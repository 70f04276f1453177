"""The verdicts on an action as a reader is shown them: each rule, and what it found."""

from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, Literal, cast

from checkpoints.content.display.in_full import in_full as whole_text
from checkpoints.content.display.phrases import cut, gist, path_label
from checkpoints.content.display.sentences import Line, joined, line, value
from checkpoints.content.grounds.shown import LABELS
from checkpoints.content.masking.lens import Lens
from checkpoints.content.parsing.pointers import resolve_each, split
from checkpoints.content.parsing.values import Number, Value, load
from checkpoints.models import Action, Decision
from checkpoints.policy.conditions import (
    Comparison,
    Condition,
    FieldCondition,
    NoRecord,
    RecordCondition,
    TotalCondition,
    WarningCondition,
)
from checkpoints.policy.kept_reasons import MOST_VALUES, kept_lines
from checkpoints.policy.rule_sentences import lookup_words, total_words
from checkpoints.policy.rules import Rule, load_rules
from checkpoints.policy.services.shown_totals import shown_total
from tenants.access import Caller

_COMPARISONS = {
    "<": "below",
    "<=": "at most",
    ">": "above",
    ">=": "at least",
    "==": "equal to",
    "!=": "other than",
    "in": "among",
    "not in": "outside",
}
_NO_RECORD = {
    NoRecord.NO_PARAMETER: "the action lacks a parameter by which to find it",
    NoRecord.NOT_LOOKED_UP: "the agent had made no such look-up",
    NoRecord.FAILED: "the newest such look-up had failed",
    NoRecord.ACTED_ON_SINCE: "an action on that record had gone out since it was read",
    NoRecord.UNREADABLE: "that look-up cannot be read with certainty",
}
_LONGEST_VALUE = 60


@dataclass(frozen=True)
class ShownCondition:
    condition: Condition
    holds: bool | None
    words: Line
    # The field's values, the total as this reader may see it, or the warnings' codes.
    found: list[Value] = field(default_factory=list)
    no_record: str | None = None
    # A checkpoint that holds the record.
    seq: int | None = None


@dataclass(frozen=True)
class ShownRule:
    rule: Rule
    conditions: list[ShownCondition]

    @property
    def deadline(self) -> timedelta:
        return timedelta(minutes=self.rule.deadline_minutes)

    @property
    def outcome(self) -> Literal["matches", "unclear", "no_match"]:
        outcomes = [each.holds for each in self.conditions]
        return "unclear" if None in outcomes else "matches" if all(outcomes) else "no_match"


@dataclass(frozen=True)
class ShownVerdict:
    version: int
    is_edit: bool
    stands: bool
    rules: list[ShownRule]


def verdicts_on(
    action: Action, lens: Lens, reader: Caller | None, *, in_full: bool = False
) -> list[ShownVerdict]:
    """On the claim and on each edit, masked. Without a reader, a total has no sum."""
    lines = kept_lines(action)
    edits = sum(each["edit"] for each in lines)
    decisions = Decision.objects.filter(review__action=action, kind=Decision.Kind.EDIT)
    edited = list(decisions.order_by("-position")[:edits]) if edits else []
    verdicts = []
    for kept in lines:
        params = edited.pop().params if kept["edit"] and edited else action.claimed_params
        wording = _Wording(action, load(params), lens, reader, in_full)
        rules = _rules(action, version := int(str(kept["version"])))
        shown = [wording.rule(rules[name], each) for name, each in kept["rules"].items()]
        verdicts.append(ShownVerdict(version, kept["edit"], kept["stands"], shown))
    if not any(each.stands for each in verdicts):
        # An action from before verdicts were kept has one rule, which reads only parameters.
        rule = _rules(action, action.policy_version).get(action.rule)
        wording = _Wording(action, load(action.params), lens, reader, in_full)
        shown = [wording.rule(rule, [{} for _ in rule.when])] if rule else []
        verdicts.insert(0, ShownVerdict(action.policy_version, False, True, shown))
    return verdicts


def checklist_of(verdicts: list[ShownVerdict], lens: Lens) -> list[str]:
    """From the rules behind the approvals needed, and those that match the newest edit."""
    standing = [each for each in verdicts if each.stands][-1]
    rules = (each for each in (*standing.rules, *verdicts[-1].rules) if each.outcome != "no_match")
    return list(dict.fromkeys(lens.text(text) for each in rules for text in each.rule.checklist))


def _rules(action: Action, version: int) -> dict[str, Rule]:
    policy = action.run.tenant.policies.filter(version=version).first()
    return {rule.name: rule for rule in load_rules(policy.rules)} if policy else {}


@dataclass(frozen=True)
class _Wording:
    action: Action
    params: Value
    lens: Lens
    reader: Caller | None
    in_full: bool

    def rule(self, rule: Rule, kept: list[dict[str, Any]]) -> ShownRule:
        pairs = zip(rule.when, kept, strict=False)
        return ShownRule(rule, [self._condition(rule, *pair) for pair in pairs])

    def _condition(self, rule: Rule, condition: Condition, kept: dict[str, Any]) -> ShownCondition:
        if isinstance(condition, FieldCondition):
            return self._field(rule, condition)
        if isinstance(condition, RecordCondition):
            return self._record(rule, condition, kept)
        if isinstance(condition, TotalCondition):
            return self._total(rule, condition, kept)
        return _warning(condition, kept)

    def _field(self, rule: Rule, condition: FieldCondition) -> ShownCondition:
        values, is_complete = resolve_each(self.lens.value(self.params), condition.field)
        holds = condition.holds(self.params, every_item=rule.frees)
        shown = values if self.in_full else values[:MOST_VALUES]
        name = self._name(condition) or "It"
        words = self._compared(name, condition, rule, holds, shown, len(values), is_complete)
        return ShownCondition(condition, holds, words, shown)

    def _record(
        self, rule: Rule, condition: RecordCondition, kept: dict[str, Any]
    ) -> ShownCondition:
        source, holds = self.lens.text(lookup_words(condition.lookup)), kept["holds"]
        name = f"{field} in {source}" if (field := self._name(condition)) else _capital(source)
        if holds is not None and field:
            # The record is there, so how it was found need not be spelt out.
            name = f"{field} in “{self.lens.text(condition.lookup.tool)}”"
        if why := kept.get("no_record"):
            words = line(f"{name} cannot be told, since {_NO_RECORD[NoRecord(why)]}.")
            return ShownCondition(condition, holds, words, no_record=why)
        # The run may have learnt of more secrets since the values were first masked.
        values = cast(
            list[Value], self.lens.value(kept["masked" if self.lens.masker else "values"])
        )
        total, seq = int(str(kept["count"])), int(str(kept["seq"]))
        words = self._compared(name, condition, rule, holds, values, total, kept["complete"])
        return ShownCondition(condition, holds, words, values, seq=seq)

    def _total(self, rule: Rule, condition: TotalCondition, kept: dict[str, Any]) -> ShownCondition:
        name, holds = _capital(self.lens.text(total_words(condition))), kept["holds"]
        test = f"{_COMPARISONS[condition.op]} ", value(self._text([condition.value]))
        if holds is None:
            words = line(
                f"{name} cannot be added up, so it cannot be told whether it is ", *test, "."
            )
        else:
            words = line(f"{name}, with this one, is {'' if holds else 'not '}", *test, ".")
        if kept["total"] and kept["total"].get("lost"):
            words += line(" A recovery from a backup may have lost actions that belong in it.")
        measure = rule.measure(condition)
        shown = self.reader and shown_total(self.action, measure, kept["total"], self.reader)
        if not shown or shown.amount is None:
            return ShownCondition(condition, holds, words)
        # The words are the same whether or not any action is left out, or they would tell of it.
        amount, lead = Number(f"{shown.amount:f}"), "at least " * shown.is_partial
        words += line(f" Those that you may see come to {lead}", value(amount.text), ".")
        return ShownCondition(condition, holds, words, [amount])

    def _compared(
        self,
        name: str,
        condition: Comparison,
        rule: Rule,
        holds: bool | None,
        values: list[Value],
        total: int,
        is_complete: bool,
    ) -> Line:
        operand = condition.value if isinstance(condition.value, tuple) else (condition.value,)
        limit = value(self._text([self.lens.value(each) for each in operand]))
        test = f"{_COMPARISONS[condition.op]} "
        found = value(self._text(values) + ", …" * (total > len(values)))
        if holds is None and not (values and is_complete):
            return line(f"{name} is missing, so it cannot be told whether it is {test}", limit, ".")
        if holds is None:
            link = ", but as another kind of value than the rule’s "
            return line(f"{name} is ", found, link, limit, ", such as text for a number.")
        if not values:
            return line(f"{name} has no items, so none is {test}", limit, ".")
        if holds and total == 1 and condition.op == "==":
            return line(f"{name} is ", found, ".")
        link = "which is" if holds else "which is not"
        if total > 1:
            some = ("each", "not each") if rule.frees else ("one", "none")
            link = f"of which {some[not holds]} is"
        return line(f"{name} is ", found, f", {link} {test}", limit, ".")

    def _name(self, condition: Comparison) -> str:
        keys = tuple(map(self.lens.text, split(condition.field)))
        return path_label(keys) if keys else ""

    def _text(self, values: list[Value]) -> str:
        if self.in_full:
            return ", ".join(map(whole_text, values))
        shown = ", ".join(gist(each, _LONGEST_VALUE) for each in values[:MOST_VALUES])
        return cut(shown, 2 * _LONGEST_VALUE)


def _warning(condition: WarningCondition, kept: dict[str, Any]) -> ShownCondition:
    codes = kept.get("warnings", [])
    wanted = f"the warning “{LABELS[condition.code]}”" if condition.code in LABELS else "a warning"
    if kept["holds"] is None:
        words = line(f"The action could not be checked in full, so it may have {wanted}.")
    elif codes:
        labels = joined(f"“{LABELS[code]}”" for code in codes)
        words = line(f"The action has the warning{'s' * (len(codes) > 1)} ", value(labels), ".")
    else:
        words = line(f"The action does not have {wanted}.")
    return ShownCondition(condition, kept["holds"], words, codes)


def _capital(words: str) -> str:
    return words[0].upper() + words[1:]
