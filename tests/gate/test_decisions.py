import pytest

from tests.cast import do_jobs

pytestmark = pytest.mark.usefixtures("refunds")


@pytest.fixture
def review(agent, run, refunds):
    return agent.claim(run, "refund", amount=1000).review


@pytest.fixture
def large(agent, run, refunds):
    return agent.claim(run, "refund", amount=9000).review


def test_only_a_reviewer_of_the_tenant_decides(agent, auditor, admin, outsider, review):
    body = {"digest": review.digest, "decision": "approve"}
    path = f"reviews/{review.review_id}/decisions"

    answers = [each.post(path, **body).http for each in (agent, auditor, admin, outsider)]

    assert answers == [403, 403, 404, 404]
    assert agent.review(review).status == "pending"


def test_a_decision_that_does_not_fit_names_its_fault(reviewer, review):
    for field, decision, more in [
        ("decision", "Approve ", {}),
        ("decision", "respond", {"answer": "Yes"}),
        ("reason", "reject", {"reason": "  "}),
        ("reason", "edit", {"params": {"amount": 1}}),
        ("params", "edit", {"reason": "Less"}),
        ("params", "approve", {"params": {"amount": 1}}),
        ("answer", "approve", {"answer": "Yes"}),
        ("by", "approve", {"by": "reviewer-2"}),
    ]:
        assert field in reviewer.decide(review, decision, **more).expect(400).errors
    assert reviewer.review(review).decisions == []


def test_a_closed_review_takes_no_further_decision(reviewer, colleague, review):
    reviewer.reject(review).expect(201)

    assert colleague.approve(review).refusal == (409, "review_closed")


def test_two_approvals_take_two_people(agent, reviewer, colleague, run, large):
    assert reviewer.approve(large).status == "pending"
    assert reviewer.approve(large).refusal == (403, "four_eyes")
    assert agent.claim(run, "refund", amount=9000).status == "waiting"

    approved = colleague.approve(large)

    assert [decision.by for decision in approved.decisions] == ["reviewer-1", "reviewer-2"]
    assert agent.claim(run, "refund", amount=9000).status == "go"


def test_one_rejection_outweighs_an_approval(reviewer, colleague, large):
    reviewer.approve(large)

    assert colleague.reject(large).status == "rejected"


def test_an_edit_restarts_the_count_and_never_lowers_it(agent, reviewer, colleague, run, large):
    reviewer.approve(large)

    edited = colleague.edit(large, amount=10).expect(201)

    assert (edited.status, edited.approvals_needed, edited.rule) == ("pending", 2, "Large refunds")
    assert reviewer.approve(large).refusal == (409, "review_changed")
    assert colleague.approve(edited).refusal == (403, "four_eyes")
    assert reviewer.approve(edited).status == "approved"
    assert agent.claim(run, "refund", amount=9000).params == {"amount": 10}


def test_a_later_save_does_not_change_what_is_reviewed(agent, reviewer, run):
    review = agent.ask(run).expect(201)
    agent.save(run, {"step": 2}, lease=None).expect(201)

    assert reviewer.approve(review).checkpoint_id == run.head_id


def test_an_answer_reaches_the_agent_by_its_key(agent, reviewer, run):
    review = agent.ask(run, question="Which account?", key="q1").expect(201)
    assert agent.ask(run, question="Which account?", key="q1").expect(200).status == "pending"
    assert agent.save(run, {}).refusal == (409, "lease_lost")
    assert not hasattr(agent.resume(run).expect(202), "lease")

    reviewer.decide(review, "respond", answer="The joint one").expect(201)

    assert agent.run(run).ready
    assert agent.ask(run, question="Which account?", key="q1").answer == "The joint one"


def test_rejecting_a_resume_is_a_stop_that_only_another_resume_review_ends(
    agent, reviewer, colleague, run
):
    assert reviewer.ask(run).refusal == (409, "not_stopped")
    reviewer.reject(agent.ask(run))
    assert agent.resume(run).refusal == agent.ask(run).refusal == (409, "run_stopped")

    review = reviewer.ask(run).expect(201)
    assert colleague.ask(run).expect(200).review_id == review.review_id
    assert reviewer.approve(review).refusal == (403, "four_eyes")
    colleague.approve(review).expect(201)

    assert agent.resume(run).lease


def test_only_whoever_asked_withdraws(agent, reviewer, colleague, run, review):
    path = f"reviews/{review.review_id}/withdrawal"
    assert reviewer.post(path).http == 403
    assert agent.post(path).status == "void"
    assert agent.post(path).refusal == reviewer.approve(review).refusal == (409, "review_closed")

    reviewer.stop(run)
    path = f"reviews/{reviewer.ask(run).review_id}/withdrawal"
    assert (agent.post(path).http, colleague.post(path).http) == (403, 403)
    assert reviewer.post(path).status == "void"
    assert agent.resume(run).refusal == (409, "run_stopped")


def test_finishing_withdraws_every_review(agent, reviewer, run, review):
    agent.ask(run).expect(201)

    agent.finish(run).expect(200)

    assert reviewer.pending(run) == []
    assert reviewer.stop(run).refusal == (409, "run_finished")


def test_a_taken_review_is_decided_by_its_assignee_or_taken_over(reviewer, colleague, run, review):
    path = f"reviews/{review.review_id}/assignment"
    assert reviewer.post(path).assignee == "reviewer-1"
    assert colleague.approve(review).refusal == (409, "assigned_elsewhere")
    assert colleague.send("DELETE", path).refusal == (409, "assigned_elsewhere")

    assert colleague.post(path).assignee == "reviewer-2"

    assert reviewer.reject(review).refusal == (409, "assigned_elsewhere")
    assert colleague.send("DELETE", path).assignee is None
    assert reviewer.approve(review).status == "approved"
    assert reviewer.events(run).count("review.taken") == 2


def test_the_first_of_two_approvals_frees_the_review_for_a_colleague(reviewer, large):
    reviewer.post(f"reviews/{large.review_id}/assignment").expect(200)

    assert reviewer.approve(large).assignee is None


def test_turning_four_eyes_off_takes_a_second_person(admin, reviewer, large):
    job = admin.put("tenants/retail/four-eyes", on=False).expect(202)
    assert admin.approve_job(job).refusal == (403, "four_eyes")
    do_jobs()
    reviewer.approve(large)
    assert reviewer.approve(large).refusal == (403, "four_eyes")

    reviewer.approve_job(job).expect(200)
    do_jobs()

    assert reviewer.approve(large).status == "approved"
