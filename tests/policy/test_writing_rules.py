"""What a proposal may hold, and how each rule is read back."""

import json

import pytest

from audit.refusals import Invalid
from checkpoints.policy.rule_sentences import rule_sentence
from checkpoints.policy.rules import load_rules, read_condition, stored_condition
from checkpoints.policy.services.validation import checked_rules
from tests.policy.rules import asks, denies, frees, on_field, on_record, on_total

COUNT = {"count": True, "per": "/payee", "hours": 168, "op": ">=", "value": 3}


def without(found, name):
    return {key: value for key, value in found.items() if key != name}


def faults_in(rule):
    try:
        checked_rules(json.dumps([rule]).encode())
    except Invalid as invalid:
        return [place.removeprefix("rules[0].") for place in invalid.errors]
    return []


@pytest.mark.parametrize(
    ("condition", "field"),
    [
        (on_field("/a", "in", "x"), "value"),
        (on_field("/a", "in", []), "value"),
        (on_field("/a", "not in", [[1]]), "value"),
        (on_field("/a", "in", list(range(1001))), "value"),
        (on_field("/a", "==", ["x"]), "value"),
        (on_field("/a", ["in"], ["x"]), "op"),
        (on_record("status", "==", 1), "field"),
        (on_record("/a", "==", 1, tool=""), "record"),
        (without(on_record("/a", "==", 1), "match"), "match"),
        (on_record("/a", "==", 1, match={"id": "/id"}), "match"),
        (on_record("/a", "==", 1, match={"/id": 7}), "match"),
        (on_record("/a", "==", 1, match={"/id": "/ids/*"}), "match"),
        (on_total(">", 5, total="amount"), "total"),
        (on_total(">", 5, count=True), "count"),
        (COUNT | {"count": False}, "count"),
        (on_total(">", 5, per="payee"), "per"),
        (on_total(">", 5, per=["user"]), "per"),
        (on_total(">", 5, per="/payees/*"), "per"),
        (on_total(">", 5, hours=0), "hours"),
        (on_total(">", 5, hours=1.5), "hours"),
        (on_total(">", 5, field="/a"), "field"),
        (on_total("in", 5), "op"),
        (on_total(">", "5"), "value"),
        (on_total(">", -5), "value"),
        (COUNT | {"op": "<", "value": 1}, "value"),
        ({"warning": "nosource"}, "warning"),
        ({"warning": ["repeat"]}, "warning"),
        ({"warning": "user_wrote_since"}, "warning"),
        ({"warning": "*", "op": "=="}, "op"),
    ],
)
def test_a_faulty_condition_is_refused_at_its_place(condition, field):
    assert faults_in(asks(1, condition)) == [f"when[0].{field}"]


@pytest.mark.parametrize(
    ("rule", "place"),
    [
        (frees({"warning": "*"}), "when[0].warning"),
        (frees(agents=[]), "agents"),
        (frees(agents="triage"), "agents"),
        (frees(agents=[7]), "agents"),
        (denies(deny="yes"), "deny"),
        (denies(approvals=0), "approvals"),
        (denies(message=" "), "message"),
        (without(denies(), "message"), "message"),
        (asks(1, message="No"), "message"),
        (asks(1, sample_percent=5), "sample_percent"),
        (denies(sample_percent=5), "sample_percent"),
        (frees(sample_percent=101), "sample_percent"),
        (frees(sample_percent="5"), "sample_percent"),
        (asks(1, team=""), "team"),
        (asks(1, checklist="Look"), "checklist"),
        (asks(1, checklist=["Look", " "]), "checklist"),
        (asks(1, checklist=["\0"]), "checklist"),
    ],
)
def test_a_faulty_rule_is_refused_at_its_place(rule, place):
    assert faults_in(rule) == [place]


@pytest.mark.parametrize(
    ("first", "second", "can_hold"),
    [
        (on_field("/a", "in", [1, 2]), on_field("/a", "in", [2, 3]), True),
        (on_field("/a", "in", [1, 2]), on_field("/a", "in", [3]), False),
        (on_field("/a", "in", [1, 2]), on_field("/a", "not in", [2, 1.0]), False),
        (on_field("/a", "in", [1, 2]), on_field("/a", ">", 2), False),
        (on_field("/a", "not in", ["x", 1]), on_field("/a", ">", 2), True),
        (on_field("/a", "not in", [True]), on_field("/a", "!=", False), False),
        (on_field("/a", "==", 1), on_record("/a", "==", 2), True),
        (on_record("/a", "==", 1), on_record("/a", "==", 2), False),
        (on_record("/a", "==", 1), on_record("/a", "==", 2, tool="other"), True),
        (on_total(">", 5), on_total("<=", 5), False),
        (on_total(">", 5), on_total("<=", 5, hours=1), True),
    ],
)
def test_conditions_that_cannot_hold_together_are_refused(first, second, can_hold):
    assert faults_in(asks(1, first, second)) == ([] if can_hold else ["when[1].value"])


def test_a_rule_may_name_only_the_tenants_own_agents(admin, agent):
    refused = admin.propose(frees(agents=[agent.row.name, "fraud-traige"])).expect(400)

    assert refused.errors == {"rules[0].agents": ["There is no agent fraud-traige."]}


@pytest.mark.parametrize(
    ("rule", "sentence"),
    [
        (
            frees(on_field("/legs/*/cabin", "in", ["basic", "economy"]), sample_percent=2.5),
            ", when every legs.*.cabin is one of “basic” or “economy”, goes ahead without a "
            "person. Of these, 2.5% go to quality review afterwards.",
        ),
        (
            denies(on_record("/insured", "==", "no"), agents=["a", "b"]),
            " by “a” or “b”, when insured in the result of “get_order” for the same order_id is "
            "“no”, is denied with the message “That is not allowed.” If that cannot be told, it "
            "needs two approvals, due within 1 day.",
        ),
        (
            asks(2, on_total(">", 500), team="Seniors", escalate_to="Heads", deadline_minutes=60),
            ", when the total of amount for the same user in 24 hours is more than 500, needs two "
            "approvals from the team “Seniors”, due within 1 hour. Once overdue, it goes to the "
            "team “Heads”.",
        ),
        (
            asks(1, COUNT, {"warning": "no_source"}, checklist=["Who asked?", "Why?"]),
            ", when the number of such actions for the same payee in 7 days is at least 3 and it "
            "has the warning “No source”, needs one approval, due within 1 day. Reviewers check: "
            "“Who asked?” and “Why?”",
        ),
    ],
)
def test_a_rule_is_read_back_whole(rule, sentence):
    [read] = load_rules(checked_rules(json.dumps([rule]).encode()))

    assert rule_sentence(read) == f"The action “refund”{sentence}"
    assert tuple(read_condition(stored_condition(each)) for each in read.when) == read.when
