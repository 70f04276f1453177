"""Rules with totals, and certificates to try them on."""

from itertools import count

from checkpoints.models import Action
from checkpoints.policy.queries import current_policy
from checkpoints.policy.rules import load_rules
from checkpoints.policy.services.counting import ActionTotals
from records.checks.whole_log import log_findings
from tests.cast import rule

FREE = rule("*", 0, name="Free")
_numbers = count()


def limit(per="user", value=500, *, field="/amount", hours=24, action="certificate", **more):
    what = {"total": field} if field else {"count": True}
    when = [{**what, "per": per, "hours": hours, "op": ">", "value": value}]
    name = f"Over {value} of {field} by {per} in {hours}"
    return {"name": name, "action": action, "approvals": 1, "when": when, **more}


def new_run(agent, user="u-17", **more):
    return agent.start(f"run-{next(_numbers)}", user, **more)


def give(agent, amount=100, *, user="u-17", run=None, name="certificate", **params):
    """Claim a certificate, in a run of its own unless one is given. The reply has that `run`."""
    run = run or new_run(agent, user)
    claim = agent.claim(run, name, key=f"key-{next(_numbers)}", amount=amount, **params)
    claim.run = run
    return claim.expect(200, 201, 202)


def action_of(claim):
    return Action.objects.get(id=claim.action_id)


def total_for(claim):
    """The measure of the policy's first total, and what it now comes to with this action."""
    action = action_of(claim)
    rules = load_rules(current_policy(action.tenant).rules)
    measure = next(measure for each in rules for measure in each.measures)
    return measure, ActionTotals(action).find([measure]).get(measure)


def total(claim):
    _, found = total_for(claim)
    return found and found.amount


def findings(tenant):
    return [each.text for each in log_findings(tenant.log, lambda steps: None)]
