import pytest

from checkpoints.jobs.services.jobs import run_job
from checkpoints.models import Job
from tests.cast import do_jobs, rule


@pytest.fixture
def run(agent, run):
    for step in range(2, 6):
        agent.save(run, {"step": step}, label=f"Step {step}").expect(201)
    return run


def test_a_rollback_appends_the_targets_state_and_keeps_the_steps_between(reviewer, run):
    job = reviewer.roll_back(run, to=2).expect(202)
    assert (job.kind, job.status) == ("rollback", "queued")
    assert reviewer.run(run).status == "stopped"

    do_jobs()

    assert reviewer.get(f"jobs/{job.job_id}").status == "done"
    steps = reviewer.get("checkpoints", run_id=run.run_id).results
    assert [step.seq for step in steps] == [6, 5, 4, 3, 2, 1]
    assert [step.seq for step in steps if step.superseded] == [5, 4, 3]
    head = reviewer.get(f"checkpoints/{steps[0].checkpoint_id}")
    assert (head.state, head.restored_from) == ({"step": 2}, steps[4].checkpoint_id)


def test_the_agent_gets_the_older_state_once_another_person_approves(
    agent, reviewer, colleague, run
):
    reviewer.roll_back(run, to=2)
    do_jobs()
    (review,) = reviewer.pending(run)
    assert agent.resume(run).http == 202
    assert reviewer.approve(review).refusal == (403, "four_eyes")

    colleague.approve(review).expect(201)

    assert agent.run(run).ready
    assert agent.save(run, {}, lease=None).refusal == (409, "resume_required")
    assert agent.resume(run).checkpoint.state == {"step": 2}


def test_a_job_that_is_delivered_twice_appends_once(reviewer, run):
    job = reviewer.roll_back(run, to=2)
    run_job(job.job_id)
    run_job(job.job_id)

    assert len(reviewer.get("checkpoints", run_id=run.run_id).results) == 6


def test_each_action_picked_up_since_the_target_must_be_acknowledged(
    agent, reviewer, run, set_policy
):
    set_policy(rule("*", 0))
    earlier = agent.claim(run, "lookup")
    agent.save(run, {"step": 6})
    first, second = agent.claim(run, "block_card"), agent.claim(run, "send_sms")
    agent.report(first)

    refused = reviewer.roll_back(run, to=6, acknowledge=[first, earlier])

    assert refused.refusal == (409, "actions_not_acknowledged")
    assert [action.action_id for action in refused.actions] == [second.action_id]
    assert reviewer.run(run).status == "running"
    reviewer.roll_back(run, to=6, acknowledge=[first, second]).expect(202)


def test_a_done_action_is_not_released_again_after_a_rollback(
    agent, reviewer, colleague, run, set_policy
):
    set_policy(rule("*", 0))
    paid = agent.claim(run, "pay", amount=5)
    agent.report(paid, result={"receipt": 7})
    agent.finish(run).expect(200)
    reviewer.roll_back(run, to=1, acknowledge=[paid]).expect(202)
    do_jobs()
    colleague.approve(*reviewer.pending(run))

    assert [action.status for action in agent.resume(run).actions] == ["done"]
    again = agent.claim(run, "pay", amount=5)
    assert (again.status, again.result) == ("done", {"receipt": 7})


def test_an_approval_is_void_after_a_rollback(agent, reviewer, run):
    review = agent.claim(run, "refund", amount=100).review
    reviewer.approve(review)
    reviewer.roll_back(run, to=1)

    assert agent.review(review).status == "void"


def test_a_second_rollback_cancels_the_unfinished_first(reviewer, run):
    first, second = reviewer.roll_back(run, to=2), reviewer.roll_back(run, to=4)
    run_job(first.job_id)
    do_jobs()

    assert [Job.objects.get(id=job.job_id).status for job in (first, second)] == [
        "cancelled",
        "done",
    ]
    assert reviewer.get(f"checkpoints/{reviewer.run(run).head_id}").state == {"step": 4}
    assert len(reviewer.pending(run)) == 1


def test_a_rollback_brings_back_the_plan_as_it_stood(agent, reviewer, run):
    agent.save(run, {}, plan=[{"step": "Draft", "status": "active"}])
    agent.save(run, {"step": 7})
    agent.save(run, {}, plan=[{"step": "Draft", "status": "done"}])

    reviewer.roll_back(run, to=7)
    do_jobs()
    assert reviewer.run(run).plan == [{"step": "Draft", "status": "active"}]
    reviewer.roll_back(run, to=2)
    do_jobs()
    assert reviewer.run(run).plan == []


def test_the_target_must_be_in_the_run(agent, reviewer, run):
    elsewhere = agent.start("other").head_id
    path = f"runs/{run.run_id}/rollbacks"

    assert reviewer.post(path, checkpoint_id=elsewhere, reason="x").http == 404


def test_a_rollback_needs_a_reason(reviewer, run):
    assert "reason" in reviewer.roll_back(run, to=1, reason=" ").expect(400).errors
