import pytest

from tests.cast import do_jobs

pytestmark = pytest.mark.usefixtures("refunds")


def send_params(agent, run, params):
    body = f'{{"lease": "{run.lease}", "key": "k", "name": "refund", "params": {params}}}'
    return agent.send("POST", f"runs/{run.run_id}/actions", body)


def test_go_is_said_once_and_then_the_result_is_replayed(agent, run):
    go = agent.claim(run, "refund", amount=100).expect(201)
    assert (go.status, go.params) == ("go", {"amount": 100})
    again = agent.claim(run, "refund", amount=100)
    assert (again.refusal, again.action_id) == ((409, "action_in_progress"), go.action_id)

    agent.report(go, result={"receipt": 7}).expect(200)

    done = agent.claim(run, "refund", amount=100).expect(200)
    assert (done.status, done.result) == ("done", {"receipt": 7})


def test_a_claim_waits_until_it_is_approved(agent, reviewer, run):
    waiting = agent.claim(run, "refund", amount=1000).expect(202)
    assert waiting.response["Retry-After"]
    assert agent.claim(run, "refund", amount=1000).review == waiting.review
    assert (agent.run(run).status, agent.run(run).ready) == ("waiting", False)

    reviewer.approve(waiting.review).expect(201)

    assert agent.run(run).ready
    assert agent.claim(run, "refund", amount=1000).expect(201).action_id == waiting.action_id
    assert not agent.run(run).ready
    steps = [event for event in reviewer.events(run) if event.startswith(("action", "review"))]
    assert steps == ["action.claimed", "review.asked", "review.approved", "action.released"]


def test_parameters_are_compared_as_json_values(agent, run):
    agent.report(send_params(agent, run, '{"amount": 1, "to": "a"}').expect(201))

    assert send_params(agent, run, '{"to":"a","amount":1.0}').status == "done"
    for other in ('{"amount": true, "to": "a"}', '{"amount": "1", "to": "a"}', '{"amount": 1}'):
        assert send_params(agent, run, other).refusal == (409, "params_differ")
    assert agent.claim(run, "refund_b", key="k", amount=1, to="a").code == "params_differ"


def test_a_repeated_parameter_is_refused(agent, run):
    assert send_params(agent, run, '{"amount": 9000, "amount": 1}').refusal == (400, "invalid")


@pytest.mark.parametrize("approved", [False, True])
def test_other_parameters_void_the_review_and_open_a_new_one(agent, reviewer, run, approved):
    first = agent.claim(run, "refund", amount=1000)
    if approved:
        reviewer.approve(first.review).expect(201)

    second = agent.claim(run, "refund", amount=10).expect(202)

    assert agent.review(first.review).status == "void"
    assert [review.action.params for review in reviewer.pending(run)] == [{"amount": 10}]
    assert second.action_id != first.action_id


def test_a_failed_action_is_judged_afresh_under_the_same_idempotency_key(agent, reviewer, run):
    first = agent.claim(run, "refund", amount=100)
    agent.report(first, ok=False, error="Card expired").expect(200)

    reviewer.approve(agent.claim(run, "refund", amount=1000).expect(202).review)

    second = agent.claim(run, "refund", amount=1000).expect(201)
    assert second.action_id != first.action_id
    assert second.idempotency_key == first.idempotency_key
    assert agent.claim(run, "refund", key="b", amount=1).idempotency_key != first.idempotency_key


def test_an_approval_does_not_cover_the_next_attempt(agent, reviewer, run):
    reviewer.approve(agent.claim(run, "refund", amount=1000).review)
    agent.report(agent.claim(run, "refund", amount=1000).expect(201), ok=False, error="No")

    assert agent.claim(run, "refund", amount=1000).status == "waiting"


def test_a_claim_needs_the_lease_and_a_named_run(agent, run):
    path = f"runs/{run.run_id}/actions"
    assert "lease" in agent.post(path, key="k", name="refund").expect(400).errors
    assert agent.post(path, key="k", name="refund", lease="mine").refusal == (409, "lease_lost")
    assert agent.claim(agent.start("default"), "refund").refusal == (409, "name_required")


def test_a_stop_voids_an_approval_that_was_not_picked_up(agent, reviewer, colleague, run):
    reviewer.approve(agent.claim(run, "refund", amount=1000).review)
    reviewer.stop(run).expect(200)
    colleague.approve(reviewer.ask(run).expect(201)).expect(201)
    agent.resume(run)

    assert agent.claim(run, "refund", amount=1000).status == "waiting"


def test_going_back_voids_an_approval_but_restoring_the_head_does_not(agent, reviewer, run):
    head = agent.save(run, {"step": 2})
    review = agent.claim(run, "refund", amount=1000).review
    reviewer.approve(review)

    agent.restore(run, head).expect(200)
    assert agent.review(review).status == "approved"

    agent.restore(run, agent.checkpoint(run, 1)).expect(200)
    assert agent.claim(run, "refund", amount=1000).status == "waiting"


@pytest.mark.parametrize(("target", "status"), [(1, 202), (2, 403)])
def test_only_a_rollback_to_before_a_rejection_lifts_it(
    agent, reviewer, colleague, run, target, status
):
    reviewer.reject(agent.claim(run, "refund", amount=1000).review)
    agent.save(run, {"step": 2})
    reviewer.roll_back(run, to=target)
    do_jobs()
    colleague.approve(*reviewer.pending(run)).expect(201)
    agent.resume(run)

    assert agent.claim(run, "refund", amount=1000).http == status


def test_the_agents_own_restore_lifts_no_rejection(agent, reviewer, run):
    agent.save(run, {"step": 2})
    reviewer.reject(agent.claim(run, "refund", amount=1000).review, reason="Not owed")
    agent.restore(run, agent.checkpoint(run, 1)).expect(200)

    refused = agent.claim(run, "refund", amount=1000)
    assert (refused.refusal, refused.reason) == ((403, "action_rejected"), "Not owed")


@pytest.mark.parametrize("decision", ["approve", "reject"])
def test_a_claim_of_another_action_does_not_use_up_a_decision(agent, run, reviewer, decision):
    review = agent.claim(run, "refund", key="large", amount=900).expect(202).review
    getattr(reviewer, decision)(review)

    agent.claim(run, "refund", key="small", amount=5).expect(201, 202)

    assert agent.run(run).ready
    agent.claim(run, "refund", key="large", amount=900)
    assert not agent.run(run).ready
