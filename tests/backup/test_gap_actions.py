"""Nothing that went out after the backup goes out again without a person who is told so."""

import json
import shutil

import pytest

from checkpoints.administration.services.removal import remove_person
from tests.backup.conftest import end_recovered_state, recovery_page
from tests.cast import Agent, Person, do_jobs, rule
from tests.records.story import damage, seal

RELEASED = "This action was already released"


@pytest.fixture
def recover(backup, set_policy, reviewer, colleague):
    """Everything is free. Gives a function that recovers, and has people end the state."""
    set_policy(rule("*", 0))

    def recover():
        backup.recover(reviewer, colleague)
        end_recovered_state(reviewer, colleague)

    yield recover
    assert not damage()


def page_of(reviewer, claim):
    return reviewer.client.get(claim.expect(202).review.url).text


def test_policy_frees_nothing_until_two_people_end_the_recovered_state(
    backup, recover, agent, reviewer, colleague, auditor, admin, outsider, run
):
    backup.take()
    backup.recover(reviewer, auditor, admin, outsider)
    page = reviewer.client.get("/recovery/").url

    def claim(name):
        return agent.claim(agent.start(name), "send_sms", to=name)

    assert page in reviewer.client.get("/").text
    assert "This may have happened already" in page_of(reviewer, claim("new"))
    assert auditor.client.post(page, {"reason": "Seen"}).status_code == 403
    assert outsider.client.post(page, {"reason": "Seen"}).status_code == 404
    end_recovered_state(reviewer)
    assert reviewer.client.post(page, {"reason": "Again"}).status_code == 403
    claim("after-one").expect(202)

    end_recovered_state(admin)

    claim("after-two").expect(201)
    assert page not in reviewer.client.get("/").text
    assert "ended already" in admin.client.post(page, {"reason": "Again"}).text
    assert "Every action needs a person" in outsider.client.get("/").text


def test_with_four_eyes_off_one_person_ends_it(backup, recover, agent, reviewer, admin):
    reviewer.approve_job(admin.put("tenants/retail/four-eyes", on=False)).expect(200)
    do_jobs()
    backup.take()
    backup.recover(reviewer)

    end_recovered_state(reviewer)

    agent.claim(agent.start(), "send_sms").expect(201)


def test_a_confirmation_goes_with_its_persons_role(
    backup, recover, agent, reviewer, colleague, admin
):
    backup.take()
    backup.recover(reviewer, colleague, admin)
    end_recovered_state(reviewer)
    remove_person(reviewer.row, reviewer.tenant, actor=admin.row)

    end_recovered_state(colleague)

    agent.claim(agent.start(), "send_sms").expect(202)


@pytest.mark.parametrize("run_began", ["before the backup", "in the gap"])
@pytest.mark.parametrize("key", ["call-1", "call-2"])
def test_a_release_in_the_gap_needs_a_person_and_keeps_its_idempotency_key(
    backup, recover, agent, reviewer, run_began, key
):
    if run_began == "before the backup":
        agent.start()
    backup.take()
    go = agent.claim(agent.start(), "refund", key="call-1", amount=40, to="A").expect(201)
    recover()
    run = agent.start()

    waiting = agent.claim(run, "refund", key=key, to="A", amount=40.0)

    assert RELEASED in page_of(reviewer, waiting)
    assert RELEASED in reviewer.client.get(f"{waiting.review.url}edit/").text
    [told] = reviewer.review(waiting.review).released_in_gap
    assert (told.same_key, told.same_idempotency_key) == (key == "call-1", True)
    reviewer.approve(waiting.review).expect(201)
    again = agent.claim(run, "refund", key=key, to="A", amount=40.0).expect(201)
    assert again.idempotency_key == go.idempotency_key
    agent.claim(run, "send_sms").expect(201)


def test_a_key_whose_idempotency_key_another_has_taken_over_gets_its_own(
    backup, recover, agent, reviewer, run
):
    backup.take()
    agent.claim(run, "refund", key="a", amount=40).expect(201)
    recover()
    agent.resume(run)
    agent.claim(run, "refund", key="b", amount=40).expect(202)

    page = page_of(reviewer, agent.claim(run, "refund", key="a", amount=40))

    assert RELEASED in page
    assert "nothing keeps both from happening" in page


def test_a_like_action_needs_a_person_until_the_lost_one_has_been_claimed_again(
    backup, recover, agent, reviewer, run
):
    backup.take()
    agent.claim(run, "refund", key="a", amount=40, memo="Sorry").expect(201)
    recover()
    agent.resume(run)

    reworded = agent.claim(run, "refund", key="b", amount=40, memo="Apologies")
    assert "An action of this name was released" in page_of(reviewer, reworded)
    agent.claim(run, "refund", key="a", amount=40, memo="Sorry").expect(202)

    agent.claim(run, "refund", key="c", amount=7).expect(201)


def test_the_same_action_for_the_same_user_is_recognised_under_another_run_name(
    backup, recover, agent, reviewer
):
    backup.take()
    agent.claim(agent.start("thread-1"), "refund", amount=40).expect(201)
    recover()

    agent.claim(agent.start("thread-2", user_id="u-18"), "refund", amount=40).expect(201)
    agent.claim(agent.start("thread-3"), "refund", amount=41).expect(201)
    waiting = agent.claim(agent.start("thread-4"), "refund", amount=40)

    assert "released in another run of this user" in page_of(reviewer, waiting)
    agent.claim(agent.start("thread-5"), "refund", amount=40).expect(201)


def test_a_release_is_recognised_as_it_was_claimed_and_as_it_was_edited(
    backup, recover, set_policy, agent, reviewer, run
):
    set_policy(rule("refund", 0, ("/amount", "<=", 100)))
    reviewer.edit(agent.claim(run, "refund", amount=900).review, amount=90).expect(201)
    backup.take()
    agent.claim(run, "refund", amount=900).expect(201)
    recover()
    agent.resume(run)

    assert RELEASED in page_of(reviewer, agent.claim(run, "refund", amount=900))
    assert RELEASED in page_of(reviewer, agent.claim(run, "refund", key="other", amount=90))


def test_nobody_approves_a_lost_release_on_what_they_read_before(
    backup, recover, set_policy, agent, reviewer, colleague, run
):
    set_policy(rule("refund", 2))
    seen = agent.claim(run, "refund").review
    reviewer.approve(seen).expect(201)
    backup.take()
    colleague.approve(seen).expect(201)
    agent.claim(run, "refund").expect(201)
    recover()

    assert colleague.approve(seen).refusal == (409, "review_changed")
    assert colleague.approve(colleague.review(seen)).status == "pending"


def test_an_agent_that_was_made_in_the_gap_and_is_made_again_is_recognised(
    backup, recover, tenant, reviewer
):
    backup.take()
    agent = Agent.create(tenant, "payouts")
    agent.claim(agent.start(), "pay", amount=5).expect(201)
    recover()
    agent = Agent.create(tenant, "payouts")

    assert RELEASED in page_of(reviewer, agent.claim(agent.start(), "pay", amount=5))


@pytest.mark.parametrize("claimed", ["before the backup", "in the gap", "in a run of the gap"])
def test_a_rejection_holds_until_a_rollback(
    backup, recover, set_policy, agent, reviewer, colleague, claimed
):
    set_policy(rule("close", 1, ("/hard", "==", True)), rule("close", 0, ("/hard", "==", False)))
    if claimed != "in a run of the gap":
        run = agent.start()
    if claimed == "before the backup":
        agent.claim(run, "close", hard=True)
    backup.take()
    run = agent.start()
    reviewer.reject(agent.claim(run, "close", hard=True).review).expect(201)
    recover()
    run = agent.start()

    for _ in range(2):
        refused = agent.claim(run, "close", hard=True)
        assert refused.refusal == (403, "action_rejected")
    for address in (run.url, f"/actions/{refused.action_id}/"):
        assert "by the recovery" in reviewer.client.get(address).text
    other_key = agent.claim(run, "close", key="softly", hard=False)
    assert "reviewer-1 rejected this action" in page_of(reviewer, other_key)

    reviewer.roll_back(run, to=1).expect(202)
    do_jobs()
    colleague.approve(colleague.pending(run)[0]).expect(201)
    agent.resume(run).expect(200)
    agent.claim(run, "close", hard=True).expect(202)


def test_a_second_recovery_forgets_neither_gap(backup, recover, agent, reviewer, run):
    backup.take()
    first = backup.path.read_bytes()
    agent.claim(run, "refund", amount=1).expect(201)
    recover()
    backup.take()
    second = backup.path.read_bytes()
    agent.resume(run)
    agent.claim(run, "credit", amount=2).expect(201)

    for file in (second, first):
        backup.path.write_bytes(file)
        recover()
        agent.resume(run)
        for claim in (agent.claim(run, "refund", amount=1), agent.claim(run, "credit", amount=2)):
            assert len(reviewer.review(claim.expect(202).review).released_in_gap) == 1


def test_without_the_live_folder_the_page_says_that_nothing_is_known(
    backup, recover, agent, reviewer, run, settings
):
    backup.take()
    agent.claim(run, "refund", amount=1).expect(201)
    seal()
    shutil.rmtree(settings.SEALS_DIR)

    backup.recover(reviewer)

    agent.resume(run)
    waiting = agent.claim(run, "refund", amount=1)
    assert "This may have happened already" in page_of(reviewer, waiting)
    assert "The journal had nothing later than the backup" in recovery_page(reviewer)


def test_the_page_gives_no_restricted_run_away(
    backup, recover, tenant, agent, reviewer, colleague, admin, run
):
    left_out = Person(tenant, "reviewer-3", "reviewer")
    backup.take()
    lost, plain = agent.start("sar-2"), agent.start("plain")
    for each in (run, lost, plain):
        agent.claim(each, "file", run=each.name).expect(201)
    for each in (run, lost):
        reviewer.post(f"runs/{each.run_id}/grants", people=["reviewer-2"]).expect(200, 201)

    backup.recover(reviewer, left_out, admin)

    def rows(person):
        return recovery_page(person, "?format=csv").splitlines()[1:]

    assert [plain.run_id in row for row in rows(left_out)] == [True]
    assert [run.name in row for row in rows(reviewer)] == [True, False, True]
    assert rows(admin) == []
    assert "no change made for safety, and 1 release" in recovery_page(left_out)


def test_numbers_that_differ_in_their_last_digit_are_other_parameters(
    backup, recover, agent, reviewer, run
):
    def claim(run, account):
        body = {"lease": run.lease, "key": "pay", "name": "pay", "params": {"to": account}}
        return agent.send("POST", f"runs/{run.run_id}/actions", json.dumps(body))

    backup.take()
    claim(run, 10**38 + 1).expect(201)
    recover()

    claim(agent.start("other"), 10**38 + 2).expect(201)
