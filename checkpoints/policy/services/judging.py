"""Apply the policy in force to an action."""

from collections.abc import Sequence

from checkpoints.content.parsing.values import load
from checkpoints.models import Action
from checkpoints.policy.conditions import Facts
from checkpoints.policy.queries import current_policy
from checkpoints.policy.rules import Rule, load_rules
from checkpoints.policy.verdicts import Verdict, judge


def apply_policy(action: Action, *, at_least: int = 0) -> Verdict:
    """Note on the action, whose run is locked, what the policy asks of it.

    If the policy asks for less than `at_least`, the stricter rule that was noted before stands.
    """
    policy = current_policy(action.run.tenant)
    verdict = judge(load_rules(policy.rules), facts_of(action))
    if verdict.approvals >= at_least:
        action.approvals_needed, action.policy_version = verdict.approvals, policy.version
        action.rule = verdict.rule.name if verdict.rule else ""
        action.ground = _ground(verdict)
    return verdict


def judge_action(action: Action, rules: Sequence[Rule]) -> Verdict:
    """What these rules would say. It locks nothing, and the action counts in no total for it."""
    return judge(rules, facts_of(action))


def facts_of(action: Action) -> Facts:
    return Facts(action.name, action.run.agent.name, load(action.params))


def _ground(verdict: Verdict) -> Action.Ground:
    if verdict.unclear:
        return Action.Ground.UNCLEAR
    if verdict.negative:
        return Action.Ground.NEGATIVE
    return Action.Ground.RULE if verdict.rule else Action.Ground.NO_RULE
