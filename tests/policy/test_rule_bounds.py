"""Rules mean what their author meant: no negative amount slips through, and none is dead."""

import json

import pytest

from checkpoints.content.parsing.values import load
from checkpoints.policy.conditions import Facts
from checkpoints.policy.rules import load_rules
from checkpoints.policy.verdicts import judge
from tests.cast import rule
from tests.pages.desk import read

CAP, FLOOR = ("/amount", "<=", 500), ("/amount", ">=", -100)
EACH = "/items/*/amount"


def approvals(rules, params):
    facts = Facts("pay", "payer", load(json.dumps(params)))
    return judge(load_rules(json.dumps(rules)), facts).approvals


@pytest.mark.parametrize(
    ("rules", "amount", "needed"),
    [
        ([rule("pay", 0, CAP)], 0, 0),
        ([rule("pay", 0, CAP)], -0.0, 0),
        ([rule("pay", 0, CAP)], -0.01, 1),
        ([rule("pay", 0, ("/amount", "<", 500))], -9000, 1),
        ([rule("pay", 0, CAP, FLOOR)], -100, 0),
        ([rule("pay", 0, CAP, FLOOR)], -9000, 1),
        ([rule("pay", 0, CAP, ("/fee", ">=", -9999))], -9000, 1),
        ([rule("pay", 0, CAP), rule("pay", 0, FLOOR, ("/amount", "<", 0))], -50, 0),
        ([rule("pay", 0, CAP), rule("pay", 2, ("/amount", "<", -5000))], -9000, 2),
        ([rule("pay", 0)], -9000, 0),
    ],
)
def test_a_negative_amount_is_freed_only_above_a_lower_bound(rules, amount, needed):
    assert approvals(rules, {"amount": amount, "fee": 1}) == needed


def test_the_reviewer_is_told_why_a_negative_amount_waits(agent, run, reviewer, refunds):
    review = agent.claim(run, "refund", amount=-9000).expect(202).review

    assert "A number is negative, and the rule sets no lower bound" in read(reviewer, review)


@pytest.mark.parametrize(
    ("amounts", "needed"),
    [([10, 100], 0), ([10, 101], 1), ([10, 1001], 2), ([10, -5], 1), ([], 1), ([10, "9"], 2)],
)
def test_a_star_stands_for_every_item_to_free_and_for_any_to_ask(amounts, needed):
    rules = [rule("pay", 0, (EACH, "<=", 100)), rule("pay", 2, (EACH, ">", 1000))]

    assert approvals(rules, {"items": [{"amount": each} for each in amounts]}) == needed


@pytest.mark.parametrize("items", [[{"amount": 1}, {}], {"amount": 1}, None])
def test_a_star_frees_nothing_where_an_item_lacks_the_field(items):
    assert approvals([rule("pay", 0, (EACH, "<=", 100))], {"items": items}) == 1


def test_a_rule_with_a_star_is_applied_and_explained(agent, run, reviewer, set_policy):
    set_policy(rule("pay", 0, (EACH, "<=", 100)), rule("pay", 1, (EACH, ">", 100)))
    assert agent.claim(run, "pay", key="small", items=[{"amount": 5}]).status == "go"

    review = agent.claim(run, "pay", items=[{"amount": 5}, {"amount": 500}]).review

    assert "is 5, 500, of which one is above 100" in read(reviewer, review).replace(" ,", ",")


@pytest.mark.parametrize("needed", [0, 2])
@pytest.mark.parametrize(
    "when",
    [
        [("/amount", ">", 1000), ("/amount", "<=", 100)],
        [("/amount", ">", 100), ("/amount", "<=", 100.0)],
        [("/amount", ">=", 5), ("/amount", "<=", 5), ("/amount", "!=", 5)],
        [("/amount", "==", 5), ("/amount", ">", 5)],
        [("/to", "==", "DE"), ("/to", "==", "FR")],
        [("/to", "==", "DE"), ("/to", "!=", "DE")],
        [("/urgent", "!=", True), ("/urgent", "!=", False)],
        [("/amount", ">", 5), ("/amount", "!=", "5")],
        [("/payee", "==", "Acme"), ("/payee/country", "==", "DE")],
    ],
)
def test_a_rule_that_can_never_match_is_refused(admin, when, needed):
    refused = admin.propose(rule("pay", needed, *when, name="Dead"))

    (message,) = refused.expect(400).errors[f"rules[0].when[{len(when) - 1}].value"]
    assert "would never match" in message


def test_rules_that_can_match_are_taken(admin):
    admin.propose(
        rule("a", 0, ("/amount", ">=", 5), ("/amount", "<=", 5)),
        rule("b", 0, ("/amount", ">", 5), ("/amount", "<", 5.1), ("/amount", "!=", 5.05)),
        rule("c", 0, ("/to", "!=", "DE"), ("/to", "!=", "FR"), ("/total", "==", None)),
        rule("d", 0, ("/urgent", "!=", True)),
        rule("e", 2, (EACH, ">", 1000), (EACH, "<", 0)),
    ).expect(202)
