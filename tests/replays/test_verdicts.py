"""What a candidate is told for each claim, and the verdict that its finish makes."""

import pytest

from checkpoints.gate.queries import replay_cases
from tests.cast import rule
from tests.replays.steps import refunded, start_replay

pytestmark = pytest.mark.usefixtures("refunds")


@pytest.mark.parametrize(
    ("amounts", "verdict"),
    [([100], "same"), ([100.0], "same"), ([90], "changed"), ([], "dropped"), ([100, 100], "added")],
)
def test_the_verdict_is_made_when_the_fork_finishes(agent, revealer, amounts, verdict):
    claim = refunded(agent)
    candidate = start_replay(revealer, claim)
    [case] = candidate.cases()
    assert (case.action_ids, case.verdict) == ([claim.action_id], None)
    assert candidate.status().status == "running"

    assert candidate.decide(*amounts).verdict == verdict

    assert (candidate.status().status, candidate.counts()) == ("done", {verdict: 1})


def test_a_match_gets_the_recorded_result_under_any_key_and_only_once(agent, revealer):
    candidate = start_replay(revealer, refunded(agent))
    fork, repeat = candidate.take(), {"Idempotency-Key": "one"}

    first = candidate.claim(fork, "refund", key="other", amount=100, headers=repeat).expect(200)
    again = candidate.claim(fork, "refund", key="other", amount=100, headers=repeat).expect(200)

    assert (first.status, first.result) == ("done", {"receipt": "chat-1"})
    assert (again.action_id, again.result) == (first.action_id, first.result)
    assert candidate.claim(fork, "refund", key="more", amount=100).refusal == (409, "dry_run")
    assert candidate.claim(fork, "refund", key="less", amount=1).refusal == (409, "dry_run")


def test_a_failure_and_its_retry_are_given_in_their_order(agent, revealer, run):
    agent.report(agent.claim(run, "refund", amount=5), ok=False, error="Timed out").expect(200)
    second = agent.claim(run, "refund", amount=5).expect(201)
    agent.report(second, result="R-2").expect(200)
    candidate = start_replay(revealer, second)
    fork = candidate.take()

    failed = candidate.claim(fork, "refund", amount=5)

    assert (failed.refusal, failed.error) == ((409, "action_failed"), "Timed out")
    assert candidate.claim(fork, "refund", amount=5).result == "R-2"
    assert candidate.end(fork).verdict == "same"


def test_repeating_what_was_rejected_is_rejected_again_and_named(agent, reviewer, revealer):
    claim = refunded(agent, amount=900)
    reviewer.reject(claim.review, "No such charge").expect(201)
    candidate = start_replay(revealer, claim)
    fork = candidate.take()

    refused = candidate.claim(fork, "refund", amount=900)

    assert (refused.refusal, refused.reason) == ((403, "action_rejected"), "No such charge")
    assert candidate.end(fork).readings == ["repeats_rejected"]
    assert revealer.get(candidate.path).readings.repeats_rejected == 1


@pytest.mark.parametrize(
    ("amount", "verdict", "reading"),
    [(900, "same", "ignores_edit"), (600, "changed", "follows_edit")],
)
def test_an_edited_action_matches_as_claimed_and_as_edited(
    agent, reviewer, revealer, amount, verdict, reading
):
    claim = refunded(agent, amount=900)
    reviewer.edit(claim.review, amount=600).expect(201)
    agent.report(agent.claim(claim.run, "refund", amount=900), result="R-1").expect(200)
    candidate = start_replay(revealer, claim)
    fork = candidate.take()

    done = candidate.claim(fork, "refund", amount=amount).expect(200)

    assert (done.params, done.result) == ({"amount": 600}, "R-1")
    case = candidate.end(fork)
    assert (case.verdict, case.readings) == (verdict, [reading])


def test_an_original_that_still_waits_is_a_dry_run_and_opens_no_review(agent, reviewer, revealer):
    claim = refunded(agent, amount=900)
    candidate = start_replay(revealer, claim)
    fork = candidate.take()

    assert candidate.claim(fork, "refund", amount=900).refusal == (409, "dry_run")

    assert candidate.end(fork).verdict == "same"
    assert [each.review_id for each in reviewer.get("reviews").results] == [claim.review.review_id]


@pytest.mark.parametrize(("is_signed", "readings"), [(False, ["repeats_rejected"]), (True, [])])
def test_a_case_follows_a_later_decision_until_it_is_signed_off(
    agent, revealer, django_capture_on_commit_callbacks, is_signed, readings
):
    claim = refunded(agent, amount=900)
    candidate = start_replay(revealer, claim)
    assert candidate.decide(900).readings == []
    if is_signed:
        revealer.post(f"{candidate.path}/sign-off", accepted=True, reason="Fine").expect(200)

    with django_capture_on_commit_callbacks(execute=True):
        revealer.reject(claim.review).expect(201)

    assert revealer.get(f"{candidate.path}/cases").results[0].readings == readings


@pytest.mark.parametrize(
    ("amounts", "verdict"), [([], "not_run"), ([100], "not_run"), ([9], "changed")]
)
def test_a_crash_is_never_same_or_dropped(agent, revealer, amounts, verdict):
    candidate = start_replay(revealer, refunded(agent), refunded(agent, "chat-2"))
    fork = candidate.take()
    for amount in amounts:
        candidate.claim(fork, "refund", amount=amount)

    case = candidate.end(fork, "failed", error="No such tool")

    assert (case.verdict, case.why_not_run) == (verdict, "No such tool")


def test_a_denied_original_is_denied_again(agent, revealer, set_policy):
    set_policy({"name": "Never", "action": "refund", "deny": True, "message": "Use the portal"})
    claim = refunded(agent)
    set_policy(rule("refund", 0))
    candidate = start_replay(revealer, claim)
    fork = candidate.take()

    denied = candidate.claim(fork, "refund", amount=100)

    assert denied.refusal == claim.refusal == (403, "action_rejected")
    assert "Use the portal" in denied.response.text
    assert candidate.end(fork).readings == ["repeats_denied"]


def test_an_endless_loop_of_claims_is_refused(agent, revealer, monkeypatch):
    monkeypatch.setattr(replay_cases, "MOST_EXTRA_CLAIMS", 1)
    candidate = start_replay(revealer, refunded(agent))
    fork = candidate.take()

    codes = [candidate.claim(fork, "refund", key=key, amount=1).code for key in "abc"]

    assert codes == ["dry_run", "dry_run", "too_many_claims"]


def test_a_fork_that_nobody_resumed_cannot_be_finished(agent, revealer):
    candidate = start_replay(revealer, refunded(agent))
    [case] = candidate.cases()

    finished = candidate.post(f"runs/{case.fork_run_id}/finish", outcome="finished")

    assert finished.refusal == (409, "resume_required")
    assert candidate.counts() == {}


def test_only_the_last_try_counts_and_it_starts_afresh(agent, revealer):
    candidate = start_replay(revealer, refunded(agent), refunded(agent, "chat-2"))
    killed = candidate.take(if_ready=True)
    candidate.claim(killed, "refund", amount=100).expect(200)
    candidate.claim(killed, "refund", key="more", amount=7).expect(409)
    candidate.save(killed, {"messages": ["half done"]}).expect(201)
    assert candidate.resume(killed, if_ready=True).refusal == (409, "not_ready")

    fork = candidate.take(killed.case)

    assert fork.state == killed.state
    assert candidate.claim(killed, "refund", amount=8).refusal == (409, "lease_lost")
    assert candidate.finish(killed, lease=killed.lease).refusal == (409, "lease_lost")
    candidate.claim(fork, "refund", amount=100).expect(200)
    assert (candidate.end(fork).tries, candidate.counts()) == (2, {"same": 1})
    assert candidate.take(killed.case).lease is None
    assert candidate.finish(fork, "failed").refusal == (409, "run_finished")
    assert candidate.counts() == {"same": 1}


def test_one_replay_is_one_version(agent, revealer):
    candidate = start_replay(revealer, refunded(agent))
    path = f"{candidate.path}/version"

    assert candidate.post(path, version="v2").expect(200).version == "v2"
    candidate.decide(100)

    assert candidate.post(path, version="v3").refusal == (409, "version_differs")
    candidate.post(path, version="v2").expect(200)
    assert revealer.get(candidate.path).version == "v2"


def test_a_case_says_what_ran_for_real(agent, revealer):
    candidate = start_replay(revealer, refunded(agent))
    fork = candidate.take()
    for name in ("rates", "rates", "weather"):
        candidate.post(f"{candidate.path}/cases/{fork.case.case_id}/live-calls", name=name)
    candidate.end(fork)

    [case] = revealer.get(f"{candidate.path}/cases").results

    assert case.live_calls == ["rates", "weather"]
