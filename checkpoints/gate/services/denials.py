"""Refuse what a rule denies: an agent's claim, or a reviewer's edit."""

from django.db.models import Q

from audit.refusals import Forbidden, Invalid
from checkpoints.gate.queries.ledger import Precedents
from checkpoints.models import Action
from checkpoints.policy.rule_sentences import condition_words
from checkpoints.policy.services.judging import Edit
from checkpoints.policy.verdicts import Verdict
from checkpoints.visibility.masking import masked

# Comparing parameters means decrypting them.
_MOST_COMPARED = 20


def same_denial(asked: Action) -> Action | None:
    """The attempt that this denied claim only repeats, so that a retry loop adds no more.

    That is an equal one under the same key, or under any key if nothing was saved since.
    """
    run, known = asked.run, Precedents(asked)
    since_last_save = Q(claimed_at__gte=run.head.created_at if run.head else run.created_at)
    denied = known.ledger.filter(
        Q(key=asked.key) | since_last_save,
        name=asked.name,
        status=Action.Status.DENIED,
        rule=asked.rule,
        policy_version=asked.policy_version,
    )
    return next(filter(known.matches, denied.reverse()[:_MOST_COMPARED]), None)


def denial_of(action: Action) -> Forbidden:
    """It has the code of a person's rejection, which every agent already handles."""
    return Forbidden(
        "action_rejected",
        "A rule of the policy denies this action. Do not do it.",
        stream=action.stream,
        keep_changes=True,
        action_id=str(action.id),
        reason=action.error,
        rule=action.rule,
    )


def refuse_denied_edit(action: Action, verdict: Verdict, edit: Edit) -> None:
    """Also refuse an edit of a parameter for which a rule that denies cannot be evaluated."""
    if verdict.denied:
        assert verdict.rule is not None
        words = f"The rule “{verdict.rule.name}” denies this: {verdict.rule.message}"
        raise Invalid.field("params", masked(words, action))
    for rule, condition, holds, _ in verdict.reasons:
        if rule.deny and holds is None and edit.bears_on(condition):
            words = (
                f"After this edit it could not be told whether {condition_words(condition, rule)}, "
                f"which the rule “{rule.name}” needs to know, since it denies such actions."
            )
            raise Invalid.field("params", masked(words, action))
