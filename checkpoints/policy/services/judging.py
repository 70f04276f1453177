"""Apply the policy in force to an action."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import cast

from checkpoints.content.parsing.pointers import resolve_each
from checkpoints.content.parsing.values import Value, load, same_meaning
from checkpoints.grounds.services.grounds import warning_codes
from checkpoints.models import Action
from checkpoints.policy.conditions import Condition, Facts, Measure, Total, parameters_read_by
from checkpoints.policy.kept_reasons import kept_line
from checkpoints.policy.queries import current_policy
from checkpoints.policy.rules import Rule, load_rules
from checkpoints.policy.services.counting import ActionTotals
from checkpoints.policy.services.records import RecordFinder
from checkpoints.policy.totals import NOTHING, amount_of, total_of
from checkpoints.policy.verdicts import Verdict, judge


@dataclass(frozen=True)
class Edit:
    """The parameters as a reviewer saw them and as they sent them back.

    Masked values are compared as they were shown, so that no answer confirms a guess at one.
    """

    seen: Value
    sent: Value
    is_revealed: bool

    def changes(self, pointer: str) -> bool:
        seen, sent = (list(resolve_each(each, pointer)) for each in (self.seen, self.sent))
        return not same_meaning(cast(Value, seen), cast(Value, sent))

    def bears_on(self, condition: Condition) -> bool:
        return any(map(self.changes, parameters_read_by(condition)))

    def may_guess(self, pointer: str) -> bool:
        return not self.is_revealed and self.changes(pointer)


def apply_policy(action: Action, *, at_least: int = 0, edit: Edit | None = None) -> Verdict:
    """Note on the action, whose run is locked, what the policy asks of it and why.

    If the policy asks for less than `at_least`, the stricter rule that was noted before stands.
    """
    totals = ActionTotals(action)
    totals.lock()
    if edit:
        totals.is_guess = edit.may_guess
    policy = current_policy(action.run.tenant)
    # A replay's candidate may claim what it likes, and so could sound today's sums out.
    facts = facts_of(action, edit=edit, totals=None if action.run.replay_id else totals)
    verdict = judge(load_rules(policy.rules), facts)
    if not verdict.denied:
        totals.count()
    if stands := verdict.approvals >= at_least:
        action.approvals_needed = verdict.approvals
        action.policy_version = policy.version
        action.rule = verdict.rule.name if verdict.rule else ""
        action.ground = _ground(verdict)
    action.reasons += kept_line(verdict, version=policy.version, is_edit=bool(edit), stands=stands)
    return verdict


def judge_action(action: Action, rules: Sequence[Rule]) -> Verdict:
    """What these rules would say of a saved action as it was claimed. It changes nothing."""
    return judge(rules, facts_of(action, as_claimed=True))


def facts_of(
    action: Action,
    *,
    as_claimed: bool = False,
    edit: Edit | None = None,
    totals: ActionTotals | None = None,
) -> Facts:
    """`as_claimed` gives a saved action's parameters and its run as they were at the claim.

    Without `totals`, a total holds this action alone. Today's sums are not those of its day, and
    they would tell the reader of restricted runs.
    """
    params = load(action.claimed_params if as_claimed else action.params)
    records = RecordFinder(action, params, as_claimed)
    if edit:
        records.is_guess = edit.may_guess
    warnings = partial(warning_codes, action, as_claimed=as_claimed)
    find = totals.find if totals else partial(_alone, params)
    return Facts(
        action.name, action.run.agent.name, params, record=records, totals=find, warnings=warnings
    )


def _alone(params: Value, measures: Collection[Measure]) -> dict[Measure, Total]:
    return {each: Total(total_of(amount_of(each, params), [NOTHING])) for each in measures}


def _ground(verdict: Verdict) -> Action.Ground:
    if verdict.denied:
        return Action.Ground.DENIED
    if verdict.unclear:
        return Action.Ground.UNCLEAR
    if verdict.negative:
        return Action.Ground.NEGATIVE
    return Action.Ground.RULE if verdict.rule else Action.Ground.NO_RULE
