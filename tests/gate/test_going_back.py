"""Once a run has gone back past a released action, no claim repeats it blindly."""

import json

import pytest

from checkpoints.models import Action, KeyBinding
from tests.cast import REFUND_RULES, rule
from tests.gate.airline_agent import CHANGE_THE_WORLD, tool_calls
from tests.records.story import damage


@pytest.fixture(autouse=True)
def _policy(set_policy):
    set_policy(*REFUND_RULES, rule("block", 0), rule("unblock", 0))


@pytest.fixture(params=["rollback", "restore", "restore of the same state"])
def go_back(request, agent, run, reviewer, colleague):
    def go_back(to=1):
        if request.param == "rollback":
            reviewer.rewind(run, colleague, to)
            agent.resume(run).expect(200)
            return
        if request.param == "restore":
            agent.save(run, {"after": agent.run(run).head_id}).expect(201)
        agent.restore(run, agent.checkpoint(run, to)).expect(200)

    return go_back


@pytest.fixture
def roll_back(agent, run, reviewer, colleague):
    def roll_back(to=1):
        reviewer.rewind(run, colleague, to)
        agent.resume(run).expect(200)

    return roll_back


def do(agent, run, key, name="refund", ok=True, **params):
    go = agent.claim(run, name, key=key, **params).expect(201)
    agent.report(go, ok, **({"result": f"paid as {key}"} if ok else {})).expect(200)
    return go


def test_a_done_action_gives_its_result_under_a_new_key(agent, run, go_back):
    first = do(agent, run, "step-2", amount=240)
    go_back()

    again = agent.claim(run, "refund", key="step-4", amount=240.0)

    assert (again.status, again.result) == ("done", "paid as step-2")
    assert again.action_id == first.action_id
    assert damage() == ""


def test_the_new_key_stays_bound_whatever_is_released_later(agent, run, go_back):
    do(agent, run, "old", amount=240)
    go_back()
    agent.claim(run, "refund", key="new", amount=240).expect(200)
    do(agent, run, "block", "block")
    agent.resume(run)

    for key in ("new", "old"):
        assert agent.claim(run, "refund", key=key, amount=240).result == "paid as old"


@pytest.mark.parametrize("amount", [900, 600])
def test_an_edited_action_is_known_as_claimed_and_as_edited(agent, run, reviewer, go_back, amount):
    reviewer.edit(agent.claim(run, "refund", key="old", amount=900).review, amount=600)
    do(agent, run, "old", amount=900)
    go_back()

    again = agent.claim(run, "refund", key="new", amount=amount)

    assert (again.status, again.params) == ("done", {"amount": 600})


def test_an_unknown_outcome_stays_unknown_until_a_person_knows(agent, run, reviewer, go_back):
    lost = agent.claim(run, "refund", key="old", amount=240)
    go_back()

    again = agent.claim(run, "refund", key="new", amount=240)

    assert (again.refusal, again.action_id) == ((409, "outcome_unknown"), lost.action_id)
    reviewer.report(lost, ok=False)
    retry = agent.claim(run, "refund", key="new", amount=240).expect(201)
    assert retry.idempotency_key == lost.idempotency_key


def test_a_failed_action_is_tried_again_under_its_old_idempotency_key(agent, run, go_back):
    failed = do(agent, run, "old", ok=False, amount=240)
    go_back()

    retry = do(agent, run, "new", amount=240)

    assert retry.idempotency_key == failed.idempotency_key
    assert [(each.key, each.attempt) for each in agent.resume(run).actions] == [
        ("old", 1),
        ("new", 2),
    ]
    assert agent.claim(run, "refund", key="old", amount=240).result == "paid as new"
    assert damage() == ""


@pytest.mark.parametrize("key", ["first", "another"])
def test_a_failure_that_was_followed_by_success_is_not_tried_again(agent, run, go_back, key):
    do(agent, run, "first", ok=False, amount=240)
    do(agent, run, "second", amount=240)
    go_back()

    assert agent.claim(run, "refund", key=key, amount=240).result == "paid as second"


def test_two_equal_actions_answer_two_new_keys_and_not_three(agent, run, go_back):
    do(agent, run, "a", amount=20)
    do(agent, run, "b", amount=20)
    go_back()

    answers = [agent.claim(run, "refund", key=key, amount=20) for key in "xyz"]

    assert [each.status for each in answers] == ["done", "done", "waiting"]
    assert [each.result for each in answers[:2]] == ["paid as a", "paid as b"]


def test_an_action_that_its_old_key_has_claimed_answers_no_new_one(agent, run, go_back):
    do(agent, run, "old", amount=20)
    go_back()
    agent.claim(run, "refund", key="old", amount=20).expect(200)

    assert agent.claim(run, "refund", key="new", amount=20).status == "waiting"


def test_keys_that_changed_places_each_get_their_own_result(agent, run, go_back):
    do(agent, run, "refund:1", amount=10)
    do(agent, run, "refund:2", amount=20)
    go_back()

    assert agent.claim(run, "refund", key="refund:1", amount=20).result == "paid as refund:2"
    assert agent.claim(run, "refund", key="refund:2", amount=10).result == "paid as refund:1"


def test_going_back_again_makes_it_answer_again(agent, run, go_back):
    do(agent, run, "a", amount=20)
    for key in "bcd":
        go_back()
        assert agent.claim(run, "refund", key=key, amount=20).result == "paid as a"


def test_going_back_to_after_the_replay_does_not(agent, run, roll_back):
    do(agent, run, "a", amount=20)
    roll_back()
    agent.claim(run, "refund", key="b", amount=20).expect(200)
    after = agent.save(run, {"refunded": True})

    roll_back(to=after.seq)

    assert agent.claim(run, "refund", key="c", amount=20).status == "waiting"


def test_a_state_that_knows_of_the_action_can_be_brought_back(agent, run):
    do(agent, run, "a", amount=20)
    after = agent.save(run, {"refunded": True})
    agent.restore(run, agent.checkpoint(run, 1))
    agent.restore(run, after)

    assert agent.claim(run, "refund", key="b", amount=20).status == "waiting"


def test_an_action_from_before_the_target_is_left_alone(agent, run, go_back):
    do(agent, run, "a", amount=20)
    target = agent.save(run, {"refunded": True})
    go_back(to=target.seq)

    assert agent.claim(run, "refund", key="a", amount=30).refusal == (409, "params_differ")
    assert agent.claim(run, "refund", key="b", amount=20).status == "go"


def test_a_person_decides_once_something_else_has_been_released(agent, run, reviewer, go_back):
    blocked = do(agent, run, "a", "block")
    go_back()
    do(agent, run, "b", "unblock")

    review = agent.claim(run, "block", key="c").expect(202).review

    past = reviewer.review(review).past
    assert [(each.relation, each.action.name) for each in past] == [
        ("gone_back_past", "block"),
        ("released_since", "unblock"),
    ]
    reviewer.approve(review)
    assert agent.claim(run, "block", key="c").idempotency_key != blocked.idempotency_key


@pytest.mark.parametrize("key", ["old", "new"])
def test_other_parameters_go_to_a_person_and_make_a_new_action(agent, run, reviewer, go_back, key):
    first = do(agent, run, "old", amount=102)
    go_back()

    review = agent.claim(run, "refund", key=key, amount=51).expect(202).review

    (earlier,) = reviewer.review(review).past
    assert (earlier.action.status, earlier.action.params) == ("done", {"amount": 102})
    assert agent.claim(run, "refund", key=key, amount=51).review.review_id == review.review_id
    reviewer.approve(review)
    second = agent.claim(run, "refund", key=key, amount=51).expect(201)
    agent.report(second, result="paid 51")
    assert second.idempotency_key != first.idempotency_key
    assert agent.claim(run, "refund", key=key, amount=51).result == "paid 51"
    assert agent.claim(run, "refund", key="old", amount=102).result == "paid as old"
    assert damage() == ""


def test_withdrawing_or_changing_the_claim_gets_round_nobody(agent, run, go_back):
    do(agent, run, "old", amount=102)
    go_back()
    review = agent.claim(run, "refund", key="old", amount=51).review
    agent.post(f"reviews/{review.review_id}/withdrawal").expect(200)

    for amount in (51, 52):
        assert agent.claim(run, "refund", key="old", amount=amount).status == "waiting"


def test_asking_for_what_was_done_after_all_voids_the_review(agent, run, reviewer, go_back):
    do(agent, run, "old", amount=102)
    go_back()
    review = agent.claim(run, "refund", key="old", amount=51).review

    assert agent.claim(run, "refund", key="old", amount=102).status == "done"
    assert reviewer.review(review).status == "void"


def test_a_rejected_new_action_leaves_the_old_result(agent, run, reviewer, go_back):
    do(agent, run, "old", amount=102)
    go_back()
    reviewer.reject(agent.claim(run, "refund", key="old", amount=51).review)

    assert agent.claim(run, "refund", key="old", amount=51).refusal == (403, "action_rejected")
    assert agent.claim(run, "refund", key="old", amount=102).status == "done"


def test_an_action_of_another_name_is_the_policys_to_judge(agent, run, go_back):
    do(agent, run, "a", amount=102)
    go_back()

    assert agent.claim(run, "block").status == "go"


def test_without_going_back_an_equal_claim_is_another_action(agent, run):
    do(agent, run, "a", amount=20)
    agent.resume(run)

    assert agent.claim(run, "refund", key="b", amount=20).status == "go"


def test_an_equal_claim_waits_while_the_first_has_an_unknown_outcome(agent, run, reviewer):
    lost = agent.claim(run, "refund", key="a", amount=20)
    agent.resume(run)

    review = agent.claim(run, "refund", key="b", amount=20).expect(202).review

    assert [each.action.action_id for each in reviewer.review(review).past] == [lost.action_id]
    assert agent.claim(run, "refund", key="c", amount=21).status == "go"


def test_verification_names_a_changed_binding_or_idempotency_key(agent, run, roll_back):
    do(agent, run, "old", amount=20)
    roll_back()
    agent.claim(run, "refund", key="new", amount=20)

    KeyBinding.objects.update(key="another")
    Action.objects.update(idempotency_key=run.run_id)

    assert "differs from the log in: key" in damage()
    assert "differs from the log in: idempotency key" in damage()


def test_no_recorded_airline_action_is_repeated_under_new_keys(
    agent, reviewer, colleague, set_policy, outside_data
):
    set_policy(rule("*", 0))
    replayed = 0
    for number, recording in enumerate(
        json.loads((outside_data / "tau-airline/runs.json").read_bytes())
    ):
        if not (calls := [each for each in tool_calls(recording) if each[1] in CHANGE_THE_WORLD]):
            continue
        run = agent.start(f"airline-{number}")
        for key, name, params, result in calls:
            agent.report(agent.claim(run, name, key=key, **params).expect(201), result=result)
        reviewer.rewind(run, colleague)
        agent.resume(run)

        for key, name, params, result in calls:
            reordered = dict(reversed(params.items()))
            assert agent.claim(run, name, key=f"new {key}", **reordered).result == result
            replayed += 1

    assert replayed == 58


class Thread:
    """Steps as a framework saves them, each naming its parent."""

    def __init__(self, agent, run):
        self.agent, self.run = agent, run

    def step(self, own, parent, namespace=""):
        self.agent.post(
            "langgraph/steps",
            user_id=self.run.user_id,
            run=self.run.name,
            lease=self.run.lease,
            namespace=namespace,
            state={"at": own},
            framework_id=own,
            parent_id=parent,
        ).expect(200, 201)


@pytest.mark.parametrize(
    ("steps", "answer"),
    [
        ([("d", "c")], "go"),
        ([("d", "c"), ("s1", "", "sub"), ("s2", "s1", "sub"), ("e", "d")], "go"),
        ([("d", "c"), ("e", "c")], "go"),
        ([("d", "b")], "done"),
        ([("d", "a"), ("e", "d")], "done"),
    ],
)
def test_time_travel_is_told_from_a_steps_parent(agent, steps, answer):
    run = agent.start("chat", input=None)
    thread = Thread(agent, run)
    thread.step("a", "")
    thread.step("b", "a")
    do(agent, run, "old", amount=20)
    thread.step("c", "b")

    for step in steps:
        thread.step(*step)

    assert agent.claim(run, "refund", key="new", amount=20).status == answer


def test_going_on_from_another_branch_goes_back_too(agent):
    run = agent.start("chat", input=None)
    thread = Thread(agent, run)
    for step in [("a", ""), ("left", "a"), ("right", "a")]:
        thread.step(*step)
    do(agent, run, "old", amount=20)

    thread.step("further left", "left")

    assert agent.claim(run, "refund", key="new", amount=20).status == "done"
