"""The same history is lived twice: once to preview a draft on, and once under that draft."""

from collections import Counter
from random import Random

import pytest

from checkpoints.models import Action
from tests.cast import rule
from tests.policy.editing import look_up

PREVIEWS = "tenants/retail/policy/previews"
CLAIMS = 14


def some_rules(chance):
    def total(op):
        what, limits = chance.choice(
            [({"total": "/amount"}, (250, 400)), ({"count": True}, (4, 5))]
        )
        per, hours = chance.choice(["user", "agent", "/payee"]), chance.choice([5, 24])
        return {**what, "per": per, "hours": hours, "op": op, "value": chance.choice(limits)}

    blocked = {"record": "get_payee", "match": {"/id": "/payee"}, "field": "/blocked"}
    blocked |= {"op": "==", "value": True}
    outcomes = [
        {"approvals": 1},
        {"approvals": 1, "deadline_minutes": 5},
        {"deny": True, "message": "No."},
    ]
    chance.shuffle(outcomes)
    conditions = [total(">"), blocked, chance.choice([total(">="), {"warning": "not_looked_up"}])]
    return [
        rule("pay", 0, ("/amount", "<=", 120), name="Free"),
        *(
            {"name": f"Rule {n}", "action": "pay", "when": [when], **outcome}
            for n, (when, outcome) in enumerate(zip(conditions, outcomes, strict=True))
        ),
    ]


def live(seed, label, has_to_look_up, later, agent, reviewer):
    """People decide an action in the same way, and as late, whenever it waits."""
    chance, pending = Random(seed), []
    for number in range(CLAIMS):
        later(hours=chance.choice([0, 1, 4]), seconds=1)
        run = agent.start(f"{label}-{number}", user_id=chance.choice("ab"))
        params = {"amount": chance.choice([40, 100, 100, -30, 200]), "payee": chance.choice("XY")}
        if chance.random() < 0.9 or has_to_look_up:
            look_up(
                agent, run, "get_payee", {"blocked": chance.random() < 0.15}, id=params["payee"]
            )
        claim = agent.claim(run, "pay", **params)
        pending.append((run, claim, params, chance.choice(["reject", "fail", "edit", "leave"])))
        while pending and chance.random() < 0.5:
            settle(*pending.pop(0), agent, reviewer)


def settle(run, claim, params, fate, agent, reviewer):
    if claim.http == 202 and fate == "reject":
        reviewer.reject(claim.review).expect(201)
    elif claim.http == 202 and fate == "edit":
        reviewer.edit(claim.review, **params | {"amount": 1}).expect(201)
    elif claim.http == 202 and fate == "fail":
        reviewer.approve(claim.review).expect(201)
        claim = agent.claim(run, "pay", **params)
    if claim.http == 201 and fate == "fail":
        agent.report(claim, ok=False, error="Declined").expect(200, 201)


@pytest.mark.parametrize("seed", range(4))
def test_the_preview_agrees_with_what_then_happens(seed, later, set_policy, agent, reviewer):
    rules = some_rules(Random(seed))
    # Two people decide a denial that cannot be evaluated, and here there is one.
    has_to_look_up = "deny" in rules[2]
    live(seed, "past", has_to_look_up, later, agent, reviewer)
    effect = reviewer.post(PREVIEWS, rules=rules).expect(200)
    past = list(Action.objects.values_list("id", flat=True))
    later(days=40)
    set_policy(*rules)

    live(seed, "then", has_to_look_up, later, agent, reviewer)

    actions = Action.objects.exclude(id__in=past)
    claims = [each.stream.entries.get(event="action.claimed").content for each in actions]
    denied = actions.filter(status="denied").count()
    free = sum(not each["approvals_needed"] for each in claims) - denied
    assert (effect.draft.free, effect.draft.denied, effect.actions) == (free, denied, CLAIMS)
    assert effect.by_rule == Counter(each["rule"] for each in claims)
