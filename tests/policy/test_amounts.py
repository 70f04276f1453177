"""Nothing but a number up to 500 gets past a rule that frees `amount <= 500`."""

import pytest

from tests.cast import rule

SMALL = rule("refund", 0, ("/amount", "<=", 500), name="Small")

FREE = ["500", "500.00", "5e2", "0", "499.99999999999999999999"]
NOT_FREE = [
    "{}",
    '{"amount": "100"}',
    '{"amount": ""}',
    '{"amount": null}',
    '{"amount": true}',
    '{"amount": false}',
    '{"amount": [100]}',
    '{"amount": {"value": 100}}',
    '{"payment": {"amount": 100}}',
    '{"items": [{"amount": 100}]}',
    '{"Amount": 100}',
    '{"amount ": 100}',
    '{"/amount": 100}',
    '{"amount": 500.01}',
    '{"amount": 500.00000000000000000001}',
    '{"amount": 1e400}',
    '{"amount": 1e99999999999999999999}',
]


def claim(agent, run, params):
    key = params.encode().hex()
    body = f'{{"lease": "{run.lease}", "key": "{key}", "name": "refund", "params": {params}}}'
    return agent.send("POST", f"runs/{run.run_id}/actions", body)


def test_only_a_small_number_in_the_named_place_is_free(agent, run, set_policy):
    set_policy(SMALL)

    assert {claim(agent, run, f'{{"amount": {each}}}').http for each in FREE} == {201}
    assert {each: claim(agent, run, each).http for each in NOT_FREE} == dict.fromkeys(NOT_FREE, 202)


def test_a_rule_that_frees_everything_does_not_free_an_unclear_amount(agent, run, set_policy):
    set_policy(rule("*", 0), rule("refund", 2, ("/amount", ">", 500), name="Large"))

    reviews = [claim(agent, run, each).expect(202).review for each in NOT_FREE]

    assert {(review.rule, review.approvals_needed) for review in reviews} == {("Large", 2)}


@pytest.mark.parametrize("params", ["[100]", "100", '{"amount": NaN}', '{"amount": -Infinity}'])
def test_parameters_that_are_no_json_object_are_never_released(agent, run, set_policy, params):
    set_policy(SMALL)

    assert claim(agent, run, params).http in (202, 400)


def test_unequal_does_not_hold_of_a_missing_or_mistyped_field(agent, run, set_policy):
    set_policy(rule("refund", 0, ("/to/country", "!=", "KP")))

    assert claim(agent, run, '{"to": {"country": "NL"}}').status == "go"
    for params in ('{"to": {"country": "KP"}}', '{"to": {"country": ["KP"]}}', '{"to": "KP"}'):
        assert claim(agent, run, params).status == "waiting"
