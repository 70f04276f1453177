"""The evaluator against a simple model, and against what stored policies have always meant."""

import json
import operator
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from checkpoints.content.parsing.values import load
from checkpoints.policy.conditions import Facts, NoRecord, Record, Total
from checkpoints.policy.rules import load_rules
from checkpoints.policy.verdicts import judge
from tests.policy.rules import asks, denies, frees, on_field, on_record, on_total

DENIED = 3
ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def verdict_on(rules, params, name="refund", agent="a", record=None, total=None, warnings=()):
    found = NoRecord.NOT_LOOKED_UP if record is None else Record(load(json.dumps(record)))
    facts = Facts(
        name,
        agent,
        load(json.dumps(params)),
        record=lambda _: found,
        totals=lambda asked: dict.fromkeys(asked, Total(None if total is None else Decimal(total))),
        warnings=lambda: frozenset(warnings),
    )
    named = [rule | {"name": f"r{n}"} for n, rule in enumerate(rules)]
    return judge(load_rules(json.dumps(named)), facts)


def strictness(rules, case):
    verdict = verdict_on(rules, **case)
    return DENIED if verdict.denied else verdict.approvals


def compares(found, op, value):
    listed = value if isinstance(value, list) else [value]
    alike = [each for each in listed if type(each) is type(found)]
    if not alike:
        return None
    if op in ORDERINGS:
        return ORDERINGS[op](found, value)
    return (found in alike) == (op in ("==", "in"))


def holds(condition, case, is_freeing):
    if "warning" in condition:
        return any(condition["warning"] in (each, "*") for each in case["warnings"])
    if "total" in condition:
        return compares(case["total"], condition["op"], condition["value"])
    document = case["record" if "record" in condition else "params"] or {}
    key = condition["field"].split("/")[1]
    if key not in document:
        return None
    items = document[key] if key == "list" else [document[key]]
    outcomes = [compares(each, condition["op"], condition["value"]) for each in items]
    if is_freeing:
        return None if None in outcomes or not outcomes else all(outcomes)
    return True if True in outcomes else None if None in outcomes else False


def slips_below_zero(rule, params):
    for key, found in params.items():
        ops = {c["op"] for c in rule["when"] if len(c) == 3 and c["field"].split("/")[1] == key}
        is_open_below = ops & {"<", "<="} and not ops & {">", ">=", "==", "in"}
        if is_open_below and any(each < 0 for each in (found if key == "list" else [found])):
            return True
    return False


def model(rules, case):
    asked = []
    for rule in rules:
        if rule["action"] not in ("*", case["name"]):
            continue
        if case["agent"] not in rule.get("agents", [case["agent"]]):
            continue
        needs = rule.get("approvals", DENIED)
        outcomes = [holds(each, case, needs == 0) for each in rule["when"]]
        if None in outcomes:
            asked.append(min(max(needs, 1), 2))
        elif all(outcomes) and (needs or not slips_below_zero(rule, case["params"])):
            asked.append(needs)
    return max(asked, default=1)


one_of = st.sampled_from
NUMBERS = st.integers(-1, 3)
VALUES = one_of([-1, 0, 1, 2, 3, -1, 0, 1, 2, 3, "a", "1", True, None])
FIELDS = one_of(["/x", "/y", "/list/*"])
TESTS = (
    st.tuples(FIELDS, one_of([*ORDERINGS]), NUMBERS)
    | st.tuples(FIELDS, one_of(["==", "!="]), VALUES)
    | st.tuples(FIELDS, one_of(["in", "not in"]), st.lists(VALUES, min_size=1, max_size=3))
)
CONDITIONS = (
    TESTS.map(lambda test: on_field(*test))
    | TESTS.map(lambda test: on_record(*test))
    | st.builds(on_total, one_of([*ORDERINGS]), st.integers(0, 3))
)
WARNINGS = one_of([{"warning": "*"}, {"warning": "repeat"}])
SCOPES = one_of([{"action": "*"}, {"action": "refund"}, {"action": "*", "agents": ["a"]}])
FREEING = st.builds(
    lambda when, scope: frees(*when, **scope), st.lists(CONDITIONS, max_size=2), SCOPES
)
STRICT = st.builds(
    lambda needs, when, scope: asks(needs, *when, **scope) if needs else denies(*when, **scope),
    one_of([1, 2, None]),
    st.lists(CONDITIONS | WARNINGS, min_size=1, max_size=2),
    SCOPES,
)
DOCUMENTS = st.fixed_dictionaries(
    {"x": VALUES, "list": st.lists(VALUES, max_size=2)}, optional={"y": VALUES}
)
CASES = st.fixed_dictionaries(
    {
        "name": one_of(["refund", "refund", "cancel"]),
        "agent": one_of(["a", "b"]),
        "params": DOCUMENTS,
        "record": DOCUMENTS | st.none(),
        "total": one_of([0, 1, 2, 3, None]),
        "warnings": one_of([[], ["repeat"], ["no_source"]]),
    }
)


@settings(max_examples=250, derandomize=True, deadline=None, database=None)
@given(st.lists(FREEING | STRICT, max_size=4), STRICT, st.lists(CASES, min_size=3, max_size=3))
def test_it_agrees_with_a_simple_model_and_no_strict_rule_loosens_it(rules, added, cases):
    for case in cases:
        before = strictness(rules, case)

        assert before == model(rules, case) == strictness(rules[::-1], case)
        assert model([*rules, added], case) == strictness([*rules, added], case) >= before


CAP, KIND = on_field("/amount", "<=", 500), on_field("/kind", "==", "fee")


@pytest.mark.parametrize(
    ("rules", "params", "expected"),
    [
        ([], {}, (1, None, False, 1440)),
        ([frees(CAP)], {"amount": 500.0}, (0, "r0", False, 1440)),
        ([frees(CAP)], {"amount": "5"}, (1, "r0", True, 1440)),
        ([frees(CAP, KIND)], {"amount": 501}, (1, "r0", True, 1440)),
        ([frees(), asks(2, CAP, KIND)], {"amount": 501}, (2, "r1", True, 1440)),
        ([frees(), asks(1, on_field("/on", "!=", True))], {"on": 1}, (1, "r1", True, 1440)),
        ([asks(1, KIND, deadline_minutes=5), asks(1)], {}, (1, "r1", False, 1440)),
        ([asks(1), asks(1, deadline_minutes=5), asks(1)], {}, (1, "r1", False, 5)),
        ([asks(1, deadline_minutes=5), asks(2), asks(2)], {}, (2, "r1", False, 1440)),
        ([frees(), frees(deadline_minutes=5)], {}, (0, "r1", False, 5)),
        ([frees(action="r?fund"), frees(action="[r]efund")], {}, (1, None, False, 1440)),
    ],
)
def test_a_stored_policy_means_what_it_did_in_the_first_release(rules, params, expected):
    verdict = verdict_on(rules, params)

    rule = verdict.rule and verdict.rule.name
    assert (verdict.approvals, rule, verdict.unclear, verdict.deadline_minutes) == expected


@pytest.mark.parametrize(
    ("op", "cabins", "freed", "caught"),
    [
        ("in", ["basic", "economy"], True, True),
        ("in", ["basic", "business"], False, True),
        ("in", ["Basic"], False, False),
        ("in", [], False, False),
        ("not in", ["business"], True, True),
        ("not in", ["basic", "business"], False, True),
        ("not in", ["basic"], False, False),
        ("not in", [7], False, True),
    ],
)
def test_a_rule_that_frees_needs_every_item_listed_and_another_one(op, cabins, freed, caught):
    condition, params = on_field("/cabins/*", op, ["basic", "economy"]), {"cabins": cabins}

    assert verdict_on([frees(condition)], params).frees == freed
    assert verdict_on([frees(), asks(1, condition)], params).frees != caught


def test_every_rule_that_asks_for_people_gives_its_team_and_its_checklist():
    rules = [
        asks(1, KIND, team="Fees", checklist=["Is it a fee?", "Who asked?"]),
        asks(2, team="Seniors", escalate_to="Heads", checklist=["Who asked?"]),
        asks(2, CAP, team="Nobody", checklist=["Never"]),
        frees(team="Nobody", sample_percent=5),
    ]

    verdict = verdict_on(rules, {"amount": 501})

    assert verdict.routes == (("Seniors", "Heads"), ("Fees", ""))
    assert (verdict.checklist, verdict.sample_percent) == (("Who asked?", "Is it a fee?"), 0)


def test_an_action_too_large_to_check_may_have_any_warning():
    rules = [frees(), denies({"warning": "no_source"})]

    verdict = verdict_on(rules, {}, warnings=["not_checked"])

    assert (verdict.denied, verdict.approvals, verdict.unclear) == (False, 2, True)


def test_each_fact_is_asked_for_once_and_only_by_a_rule_that_covers_the_action():
    asked = []
    when = [on_record("/a", "==", 1), on_record("/b", "==", 1), {"warning": "*"}, on_total(">", 1)]
    rules = [
        asks(1, *when),
        asks(2, *when, on_total(">", 9, hours=1)),
        asks(1, on_record("/a", "==", 1, tool="other"), on_total(">", 1), agents=["b"]),
    ]
    facts = Facts(
        "refund",
        "a",
        {},
        record=lambda lookup: asked.append(lookup.tool) or NoRecord.FAILED,
        totals=lambda measures: asked.append([each.hours for each in measures]) or {},
        warnings=lambda: asked.append("warnings"),
    )

    judge(load_rules(json.dumps(rules)), facts)

    assert asked == ["get_order", "warnings", [24, 1]]
