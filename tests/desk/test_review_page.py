import re

from django.db import connection
from django.test.utils import CaptureQueriesContext

from checkpoints.models import Checkpoint
from tests import cast
from tests.cast import do_jobs, rule
from tests.pages.desk import CARD, address, last_step, press, queue_rows, read, words
from tests.pages.forms import FormPage


def test_one_page_says_what_why_and_on_which_data(agent, run, reviewer, set_policy):
    set_policy(rule("block*", 1, ("/spend", ">", 1000), name="High spend", deadline_minutes=15))
    reviewer.reject(agent.claim(run, "close_account").review, "Too drastic")
    agent.save(run, {"stage": "pulled"}, label="38 found", tags={"source": "Card transactions"})
    agent.save(run, {"stage": "drafted"}, tags={"rule": "New device"})
    review = agent.claim(run, "block_card", summary="Only a warning", spend=2840.5).review
    set_policy(rule("block*", 2, name="High spend"))

    page = read(reviewer, review)

    for expected in (
        "What will happen block_card",
        "Spend 2840.5",
        "Only a warning",
        "The title is the agent’s summary, which could be wrong",
        "Spend is 2840.5, which is above 1000.",
        "“High spend” asks for 1 approval within 15 min. Policy version 1",
        "Card transactions",
        "Rules applied New device",
        "Rejected the action close_account by you",
    ):
        assert expected in page
    assert reviewer.events(run)[-2:] == ["review.read", "checkpoint.read"]
    assert "saved more" not in page
    assert "Stage: pulled became drafted" in last_step(reviewer, review)
    assert reviewer.events(run)[-1] == "checkpoint.compared"

    agent.save(run, {"stage": "later"}, tags={"source": "Later source"})
    assert "The agent has saved more since it asked 1 more checkpoint" in read(reviewer, review)
    assert "Later source" not in read(reviewer, review)


def test_a_rule_that_could_not_be_evaluated_says_why(agent, run, reviewer, set_policy):
    set_policy(rule("refund", 0, ("/amount", "<=", 500)))

    assert "Amount is missing" in read(reviewer, agent.claim(run, "refund", key="a").review)
    as_text = agent.claim(run, "refund", key="b", amount="5").review
    assert "another kind of value" in read(reviewer, as_text)


def test_deciding_leads_to_the_next_that_the_person_can_decide(
    agent, other_agent, run, reviewer, colleague
):
    passed_over, first = (agent.claim(run, name).review for name in "ab")
    other_agent.claim(other_agent.start(), "filtered_out")
    taken, last = (agent.claim(run, name).review for name in "cd")
    press(colleague, taken, "take")
    query = "?agent=fraud-triage"
    assert "2 of 4" in words(reviewer.client.get(address(first) + query))

    assert press(reviewer, first, "approve", query).url == address(last) + query
    assert press(reviewer, last, "reject", query, reason="No").url == address(passed_over) + query
    assert press(reviewer, passed_over, "approve", query).url == "/" + query

    assert [agent.review(each).status for each in (first, last)] == ["approved", "rejected"]
    assert "Rejected by reviewer-1" in read(colleague, last)


def test_a_decision_on_what_has_changed_is_refused_and_keeps_the_reason(
    agent, run, reviewer, colleague, set_policy
):
    set_policy(rule("refund", 2))
    seen = agent.claim(run, "refund", summary="Refund 10", amount=10).review
    colleague.edit(seen, amount=9000)

    answer = press(reviewer, seen, "approve", reason="Small enough")

    assert answer.status_code == 409
    for expected in ("changed after you opened it", "Small enough", "Amount: 10 became 9000"):
        assert expected in words(answer)
    assert "edited the parameters after the agent wrote this" in words(answer)
    assert list(queue_rows(reviewer)) == ["Refund: 9000"]
    assert agent.review(seen).status == "pending"


def test_a_decision_that_comes_second_shows_the_first(agent, run, reviewer, colleague):
    review = agent.claim(run, "refund").review
    colleague.approve(review)

    page = words(press(reviewer, review, "reject", reason="A long reason"))

    assert "approved already. What you typed A long reason Approved by reviewer-2" in page


def test_two_approvals_take_two_people(agent, run, reviewer, colleague, set_policy):
    set_policy(rule("pay", 2))
    review = agent.claim(run, "pay").review

    press(reviewer, review, "approve")

    page = read(reviewer, review)
    assert "1 of 2 approvals" in page
    assert "The second approval must be another reviewer's" in page
    assert "Approve and go" not in page
    assert press(reviewer, review, "approve").status_code == 403
    press(colleague, review, "approve")
    assert agent.review(review).status == "approved"


def test_a_review_is_taken_taken_over_and_returned(agent, run, reviewer, colleague):
    review = agent.claim(run, "pay").review
    press(reviewer, review, "take")
    assert "reviewer-1 is working on this review. Take it over first" in read(colleague, review)

    taken = press(colleague, review, "take", reason="Half a thought", assignee_seen="reviewer-1")
    assert "Half a thought" in words(taken)
    assert agent.review(review).assignee == "reviewer-2"

    press(colleague, review, "return")
    assert agent.review(review).assignee is None


def test_a_question_is_answered(agent, run, reviewer):
    review = agent.ask(run, "Which address", question="Old or new?")
    assert "The question Old or new?" in read(reviewer, review)
    assert press(reviewer, review, "respond").status_code == 400

    press(reviewer, review, "respond", answer="The new one")

    assert agent.review(review).answer == "The new one"
    assert "“The new one”" in read(reviewer, review)


def test_a_rollbacks_resume_waits_for_the_job_and_says_what_stays_done(
    agent, run, reviewer, colleague, set_policy
):
    set_policy(rule("sms", 0))
    agent.save(run, {"step": 2})
    sent = agent.claim(run, "sms", summary="Text the customer")
    reviewer.roll_back(run, to=1, acknowledge=[sent], reason="Old rules").expect(202)
    (review,) = reviewer.pending(run)

    def poll():
        return colleague.client.get(address(review), headers={"HX-Request": "true"})

    assert "still under way" in read(colleague, review)
    assert poll().status_code == 204
    do_jobs()
    assert poll()["HX-Refresh"] == "true"

    page = read(colleague, review)
    for expected in ("Old rules", "the world Text the customer", "Approve and"):
        assert expected in page
    assert "Step: 2 became 1" in last_step(colleague, review)
    assert "You asked for this, so another reviewer" in read(reviewer, review)


def test_a_withdrawn_or_voided_review_says_who_and_why(agent, run, reviewer):
    voided = agent.claim(run, "pay").review
    reviewer.stop(run)
    asked = reviewer.ask(run)

    press(reviewer, asked, "withdraw")

    assert "Withdrawn by you" in read(reviewer, asked)
    assert re.search("Made void by you .* The run was stopped", read(reviewer, voided))


def test_an_auditor_reads_and_an_outsider_finds_nothing(agent, run, auditor, outsider):
    review = agent.claim(run, "pay").review

    assert "It takes the reviewer role to decide" in read(auditor, review)
    assert press(auditor, review, "approve").status_code == 403
    assert press(outsider, review, "approve").status_code == 404
    assert agent.review(review).status == "pending"


def test_values_are_masked_until_revealed_with_a_reason(agent, run, tenant):
    person = cast.Person(tenant, "senior-1", "reviewer", "reveal")
    agent.save(run, {"note": "used hunter2x", "card": CARD})
    review = agent.claim(run, "block", summary=f"Block {CARD}", password="hunter2x").review
    masked = person.client.get(address(review)).text
    assert CARD not in masked
    assert "hunter2x" not in masked

    person.client.post(f"/runs/{run.run_id}/reveal/", {"reason": "The customer called"})

    assert f"Block {CARD}" in read(person, review)
    assert person.events(run).count("content.revealed") == 2


def test_a_damaged_state_is_named_and_the_review_still_opens(agent, run, reviewer):
    saved = agent.save(run, {"step": 2})
    review = agent.claim(run, "pay").review
    first = Checkpoint.objects.get(seq=1).encrypted_state
    Checkpoint.objects.filter(id=saved.checkpoint_id).update(encrypted_state=first)

    assert "The stored state is damaged" in read(reviewer, review)


def test_a_long_run_and_large_content_cost_no_more(agent, run, reviewer):
    def cost(name, steps, **params):
        for step in range(steps):
            agent.save(run, params, tags={"source": f"{name} {step}"})
            reviewer.reject(agent.claim(run, f"{name}{step}").review)
        review = agent.claim(run, name, **params).review
        with CaptureQueriesContext(connection) as queries:
            page = reviewer.client.get(address(review))
        reviewer.approve(review)
        # A state is read through a chain of a few deltas, whose length the storage bounds.
        return sum("encrypted_state" not in each["sql"] for each in queries), len(page.content)

    few, _ = cost("a", 1)
    assert cost("b", 10)[0] == few
    assert cost("c", 1, **{f"k{at}": ["some words " * 9] * 20 for at in range(200)})[1] < 300_000


def test_no_parameter_hides_in_a_conversation_or_behind_a_repeated_key(agent, run, reviewer):
    message = {"role": "assistant", "content": "Your card is blocked", "to": "a-stranger"}
    claim = agent.claim(run, "send", messages=[message], body='{"amount":9123,"amount":10}')

    for page in (address(claim.review), f"/actions/{claim.action_id}/"):
        said = words(reviewer.client.get(page))
        assert "a-stranger" in said
        assert "9123" in said


def test_a_secret_is_seen_to_change_beside_one_that_the_action_names(agent, run, reviewer):
    for otp in ("first-code", "second-code"):
        agent.save(run, {"remark": "abc123xyz", "password": otp})

    review = agent.claim(run, "sign_in", token="abc123xyz").review

    page = read(reviewer, review) + last_step(reviewer, review)
    assert "Password:" in page
    assert not any(secret in page for secret in ("abc123xyz", "first-code", "second-code"))


def test_a_stale_take_says_who_took_the_review_meanwhile(agent, run, reviewer, colleague):
    review = agent.claim(run, "pay").review
    page = FormPage(colleague, address(review))
    press(reviewer, review, "take")

    assert "reviewer-1 has this review now" in page.press("Take it").words
    assert agent.review(review).assignee == "reviewer-1"
    page.press("Take it over")
    assert agent.review(review).assignee == "reviewer-2"
