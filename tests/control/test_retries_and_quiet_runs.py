"""Retries, quiet runs, plans and suspension."""

import pytest

from checkpoints.models import Run

AGENT = "tenants/retail/agents/fraud-triage"


def test_a_retry_makes_a_failed_run_ready_at_its_head(agent, run):
    agent.save(run, {"step": 2})
    assert agent.retry(run).refusal == (409, "not_failed")
    assert agent.finish(run, "failed", error="Timeout").error == "Timeout"
    assert agent.resume(run).lease is None
    assert agent.save(run, {}).refusal == (409, "run_finished")

    retried = agent.retry(run).expect(200)

    assert (retried.status, retried.ready, retried.error) == ("running", True, None)
    assert agent.resume(run, if_ready=True).checkpoint.state == {"step": 2}


def test_after_three_retries_only_a_person_can(agent, reviewer, auditor, run):
    for _ in range(3):
        agent.finish(run, "failed")
        agent.retry(run).expect(200)
    agent.finish(run, "failed")

    assert agent.retry(run).refusal == (409, "retries_exhausted")
    assert auditor.retry(run).http == 403
    assert reviewer.retry(run).ready
    agent.finish(run, "failed")
    assert agent.retry(run).refusal == (409, "retries_exhausted")


def test_a_dismissed_failure_is_seen_again_when_the_run_fails_again(agent, reviewer, run):
    agent.finish(run, "failed")
    reviewer.post(f"runs/{run.run_id}/dismissal", reason="Done by hand").expect(200)
    assert not Run.objects.failed_not_dismissed()

    agent.retry(run)
    agent.finish(run, "failed")

    assert Run.objects.failed_not_dismissed().count() == 1


def test_a_silent_run_turns_quiet_and_a_person_marks_it_ready(later, agent, reviewer, run):
    agent.start("no-input", input=None)
    agent.ask(agent.start("waiting"))
    later(minutes=10)
    agent.save(run, {"step": 2})
    later(minutes=10)
    assert [each.name for each in reviewer.get("runs", quiet="true").results] == []

    later(minutes=5)

    assert [each.name for each in reviewer.get("runs", quiet="true").results] == [run.name]
    assert agent.resume(run, if_ready=True).refusal == (409, "not_ready")
    assert agent.post(f"runs/{run.run_id}/wake").http == 403
    woken = reviewer.post(f"runs/{run.run_id}/wake")
    assert (woken.ready, woken.quiet) == (True, False)


def test_one_worker_takes_over_a_quiet_run_on_request(agent, run, later):
    assert agent.resume(run, if_quiet=True).refusal == (409, "not_ready")
    later(minutes=15)

    assert [agent.resume(run, if_quiet=True).http for _ in range(2)] == [200, 409]


def test_a_plan_update_keeps_the_state_and_shows_progress(agent, reviewer, run):
    statuses = ("done", "skipped", "failed", "pending")
    plan = [{"step": f"Step {n}", "status": status} for n, status in enumerate(statuses)]

    saved = agent.post(f"runs/{run.run_id}/plan", plan=plan, lease=run.lease).expect(201)

    assert agent.get(f"checkpoints/{saved.checkpoint_id}").state == {"step": 1}
    agent.save(run, {"step": 2})
    assert (reviewer.run(run).plan, reviewer.run(run).progress) == (plan, {"done": 2, "total": 4})


def test_a_plan_is_checked_and_needs_a_run_that_may_be_driven(agent, reviewer, run):
    path = f"runs/{run.run_id}/plan"
    assert agent.post(path, plan=[{"step": "Pay", "status": "soon"}]).http == 400
    assert agent.post(path, plan=[], lease="old").refusal == (409, "lease_lost")
    reviewer.stop(run)
    assert agent.post(path, plan=[]).refusal == agent.get(path).refusal == (409, "run_stopped")


@pytest.mark.parametrize("who", ["reviewer", "admin"])
def test_a_suspended_agent_can_only_report_what_it_has_done(
    request, refunds, agent, other_agent, run, who
):
    person = request.getfixturevalue(who)
    go = agent.claim(run, "refund", amount=1)

    assert person.post(f"{AGENT}/suspension", reason="Bad rule").suspended

    for answer in (
        agent.claim(run, "refund", key="more", amount=1),
        agent.save(run, {}),
        agent.post("runs/resume", user_id="u-17", run="new"),
        agent.get("runs"),
    ):
        assert answer.refusal == (403, "agent_suspended")
    assert agent.report(go).status == "done"
    assert other_agent.start().lease
    person.post(f"{AGENT}/reinstatement", reason="Mended").expect(200)
    assert agent.claim(run, "refund", key="more", amount=1).status == "go"


def test_a_remembered_go_is_not_repeated_to_a_suspended_agent(refunds, agent, reviewer, run):
    once = {"Idempotency-Key": "claim-1"}
    agent.claim(run, "refund", amount=1, headers=once).expect(201)
    reviewer.post(f"{AGENT}/suspension", reason="Bad rule")

    assert agent.claim(run, "refund", amount=1, headers=once).refusal == (403, "agent_suspended")


def test_others_cannot_suspend_or_reinstate(agent, auditor, outsider):
    for verb in ("suspension", "reinstatement"):
        answers = [each.post(f"{AGENT}/{verb}", reason="x") for each in (agent, auditor, outsider)]
        assert [answer.http for answer in answers] == [403, 403, 404]
