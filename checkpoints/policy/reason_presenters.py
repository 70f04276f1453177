"""Why the policy decided as it did on an action, as the API gives it."""

from typing import Any, Literal, TypedDict

from checkpoints.content.masking.lens import Lens
from checkpoints.models import Action
from checkpoints.policy.rules import stored_condition
from checkpoints.policy.services.reasons import (
    ShownCondition,
    ShownVerdict,
    checklist_of,
    verdicts_on,
)
from checkpoints.web.api.presenters import lens_for
from tenants.access import Caller
from tenants.models import Person


class ConditionFoundData(TypedDict):
    condition: Any
    holds: bool | None
    found: list[Any]
    no_record: str | None
    seq: int | None
    detail: str


class TriedRuleData(TypedDict):
    rule: str
    outcome: Literal["matches", "unclear", "no_match"]
    conditions: list[ConditionFoundData]


class PolicyVerdictData(TypedDict):
    on: Literal["claim", "edit"]
    policy_version: int
    rules: list[TriedRuleData]


class ReasonsData(TypedDict):
    reasons: list[PolicyVerdictData]
    checklist: list[str]


def reasons_data(action: Action | None, actor: Caller) -> ReasonsData:
    """An agent gets none: it may not read the policy, nor learn how near it is to a limit."""
    if action is None or not isinstance(actor, Person):
        return {"reasons": [], "checklist": []}
    lens = lens_for(actor, action.run, action.claimed_params, action.params)
    verdicts = verdicts_on(action, lens, actor)
    return {
        "reasons": [_verdict_data(each, lens) for each in verdicts],
        "checklist": checklist_of(verdicts, lens) if action.approvals_needed else [],
    }


def _verdict_data(verdict: ShownVerdict, lens: Lens) -> PolicyVerdictData:
    return {
        "on": "edit" if verdict.is_edit else "claim",
        "policy_version": verdict.version,
        "rules": [
            {
                "rule": lens.mask(shown.rule.name),
                "outcome": shown.outcome,
                "conditions": [_finding_data(each, lens) for each in shown.conditions],
            }
            for shown in verdict.rules
        ],
    }


def _finding_data(shown: ShownCondition, lens: Lens) -> ConditionFoundData:
    return {
        "condition": lens.value(stored_condition(shown.condition)),
        "holds": shown.holds,
        "found": shown.found,
        "no_record": shown.no_record,
        "seq": shown.seq,
        "detail": "".join(piece.text for piece in shown.words),
    }
