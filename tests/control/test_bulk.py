import pytest

from checkpoints.control.services import bulk
from checkpoints.jobs.services.jobs import run_job
from checkpoints.models import Checkpoint
from tests.cast import do_jobs

pytestmark = pytest.mark.usefixtures("refunds")

BAD = {"version": "2.0"}


def went_bad(agent, name):
    """A run that carried the bad version from its third checkpoint on."""
    run = agent.start(name, tags={"version": "1.9"})
    agent.save(run, {"step": 2})
    agent.save(run, {"step": 3}, tags=BAD)
    return run


def saved_bad_first(agent, name="born-bad"):
    """A run with no input, whose first step is the bad version's work."""
    run = agent.start(name, input=None)
    agent.save(run, {"step": 1}, tags=BAD).expect(201)
    return run


def preview(person, operation="rollback", **filters):
    return person.post("tenants/retail/bulk-jobs/previews", operation=operation, **filters)


def ask(person, operation="rollback", seen=None, **filters):
    seen = seen or preview(person, operation, **filters).expect(200)
    body = {"operation": operation, "previewed_at": seen.previewed_at, "reason": "Bad release"}
    return person.post("tenants/retail/bulk-jobs", **body, **filters)


def carry_out(person, job, **more):
    person.approve_job(job, **more).expect(200)
    do_jobs()
    return report(person, job)


def report(person, job):
    return {item.run_id: item.outcome for item in person.get(f"jobs/{job.job_id}/items").results}


def test_the_preview_lists_targets_and_what_stays_done_and_changes_nothing(agent, reviewer):
    run = agent.start("late")
    agent.claim(run, "refund", key="early", amount=1)
    target = agent.save(run, {"step": 2})
    agent.save(run, {"step": 3}, tags=BAD)
    paid = agent.claim(run, "refund", amount=1)
    born_bad = saved_bad_first(agent)
    agent.start("good", tags={"version": "2.00"})

    rows = preview(reviewer, **BAD).expect(200).runs

    assert [(row.run_id, row.target_id, row.stay_done) for row in rows] == [
        (run.run_id, target.checkpoint_id, [paid.action_id]),
        (born_bad.run_id, None, []),
    ]
    assert agent.save(run, {}).http == 201


def test_each_run_goes_back_to_before_the_tag_once_a_second_person_approves(
    agent, reviewer, colleague
):
    run, born_bad, good = went_bad(agent, "a"), saved_bad_first(agent, "b"), agent.start("c")
    job = ask(reviewer, **BAD).expect(202)
    assert reviewer.approve_job(job).refusal == (403, "four_eyes")
    run_job(job.job_id)
    assert reviewer.run(run).status == "running"

    assert carry_out(colleague, job) == {run.run_id: "rolled_back", born_bad.run_id: "stopped"}

    job = reviewer.get(f"jobs/{job.job_id}")
    assert (job.status, job.progress) == ("done", {"done": 2, "total": 2})
    assert [agent.resume(each).http for each in (run, born_bad, good)] == [202, 409, 200]
    colleague.approve(*reviewer.pending(run)).expect(201)
    assert agent.resume(run).checkpoint.state == {"step": 2}
    assert [row.run_id for row in preview(reviewer, **BAD).runs] == [born_bad.run_id]


def test_resumes_approved_with_the_job_end_no_other_stop(agent, reviewer, colleague):
    run, stopped = went_bad(agent, "a"), went_bad(agent, "b")
    reviewer.stop(stopped)

    outcomes = carry_out(colleague, ask(reviewer, **BAD), resume=True)

    assert outcomes == {run.run_id: "resumed", stopped.run_id: "rolled_back"}
    (review,) = reviewer.get("reviews", run_id=run.run_id).results
    assert [decision.by for decision in review.decisions] == ["reviewer-2"]
    assert agent.resume(run, if_ready=True).checkpoint.state == {"step": 2}
    assert agent.resume(stopped).http == 202


@pytest.mark.parametrize(("operation", "done"), [("stop", "stopped"), ("rollback", "rolled_back")])
def test_a_run_is_left_alone_once_it_is_hidden_from_the_asker_or_the_approver(
    agent, reviewer, colleague, third, operation, done
):
    runs = {name: went_bad(agent, name) for name in ("asker", "approver", "both")}
    job = colleague.approve_job(ask(reviewer, operation, **BAD)).expect(200)
    grants = {
        "asker": ["reviewer-1"],
        "approver": ["reviewer-2"],
        "both": ["reviewer-1", "reviewer-2"],
    }
    for name, people in grants.items():
        third.post(f"runs/{runs[name].run_id}/grants", people=people).expect(200)

    do_jobs()

    outcomes = report(third, job)
    assert [outcomes[run.run_id] for run in runs.values()] == ["restricted", "restricted", done]
    assert [third.run(run).status for run in runs.values()] == ["running", "running", "stopped"]


def test_a_run_that_acted_since_the_preview_is_only_stopped(agent, reviewer, colleague):
    run = went_bad(agent, "a")
    seen = preview(reviewer, **BAD)
    agent.claim(run, "refund", amount=1).expect(201)

    outcomes = carry_out(colleague, ask(reviewer, seen=seen, **BAD), resume=True)

    assert outcomes == {run.run_id: "acted_since"}
    assert (reviewer.run(run).status, reviewer.pending(run)) == ("stopped", [])


@pytest.mark.parametrize("operation", ["stop", "rollback"])
def test_the_job_takes_no_run_that_the_preview_did_not_list(agent, reviewer, operation):
    listed, turns_bad = went_bad(agent, "a"), agent.start("b")
    seen = preview(reviewer, operation, **BAD)
    agent.save(turns_bad, {}, tags=BAD)
    went_bad(agent, "c")

    assert list(report(reviewer, ask(reviewer, operation, seen, **BAD))) == [listed.run_id]


def test_a_second_job_does_not_undo_the_work_done_since_the_first(agent, reviewer, colleague):
    run = went_bad(agent, "a")
    first, second = ask(reviewer, **BAD), ask(reviewer, **BAD)
    carry_out(colleague, first, resume=True)
    agent.resume(run)
    mended = agent.save(run, {"step": 3}, tags={"version": "2.1"}).expect(201)

    assert carry_out(colleague, second) == {run.run_id: "moved_since"}
    assert agent.run(run).head_id == mended.checkpoint_id


def test_a_rollback_that_kept_the_bad_step_does_not_exempt_a_run(agent, reviewer, colleague):
    run = went_bad(agent, "a")
    job = ask(reviewer, **BAD)
    reviewer.roll_back(run, to=3)
    do_jobs()

    assert carry_out(colleague, job) == {run.run_id: "rolled_back"}


def test_a_bulk_stop_takes_one_agents_runs_in_the_dates(
    later, agent, other_agent, reviewer, colleague
):
    old = agent.start("old")
    later(minutes=5)
    run, ending, others = agent.start("a"), agent.start("b"), other_agent.start()
    agent.finish(agent.start("finished"))
    review = agent.claim(run, "refund", amount=1000).review
    job = ask(reviewer, "stop", agent="fraud-triage", since=run.created_at)
    agent.finish(ending)
    assert "resume" in colleague.approve_job(job, resume=True).errors

    assert carry_out(colleague, job) == {run.run_id: "stopped", ending.run_id: "finished"}

    assert reviewer.review(review).status == "void"
    statuses = [reviewer.run(each).status for each in (run, old, others)]
    assert statuses == ["stopped", "running", "running"]


def test_a_cancelled_job_keeps_what_it_did_and_does_no_more(
    agent, reviewer, colleague, monkeypatch
):
    monkeypatch.setattr(bulk, "RUNS_PER_TASK", 1)
    first, second = went_bad(agent, "a"), went_bad(agent, "b")
    job = colleague.approve_job(ask(reviewer, **BAD))
    run_job(job.job_id)

    cancelled = reviewer.post(f"jobs/{job.job_id}/cancellation").expect(200)
    run_job(job.job_id)

    assert (cancelled.status, cancelled.progress) == ("cancelled", {"done": 1, "total": 2})
    assert report(reviewer, job) == {first.run_id: "rolled_back", second.run_id: "pending"}
    assert agent.save(second, {}).http == 201
    assert colleague.approve_job(job).refusal == (409, "job_closed")


def test_one_runs_rollback_cannot_be_cancelled(reviewer, run):
    job = reviewer.roll_back(run, to=1)

    assert reviewer.post(f"jobs/{job.job_id}/cancellation").refusal == (409, "not_cancellable")


def test_a_selection_must_be_narrow_and_match_something(agent, reviewer, settings):
    went_bad(agent, "a")
    went_bad(agent, "b")
    assert preview(reviewer, "stop").http == preview(reviewer, "stop", agent="").http == 400
    assert preview(reviewer, agent="fraud-triage").http == 400
    assert ask(reviewer, version="3.0").refusal == (409, "nothing_selected")
    settings.MAX_BULK_RUNS = 1
    assert "2 runs" in preview(reviewer, **BAD).expect(400).detail


def test_only_reviewers_who_see_every_run_take_part(
    agent, reviewer, colleague, third, auditor, admin, outsider
):
    run = went_bad(agent, "a")
    answers = [preview(each, **BAD).http for each in (agent, auditor, admin, outsider)]
    assert answers == [403, 403, 403, 404]
    reviewer.post(f"runs/{run.run_id}/grants", people=["reviewer-2"]).expect(200)
    assert preview(third, **BAD).runs == []

    job = ask(reviewer, **BAD)

    assert [each.approve_job(job).http for each in (third, admin, colleague)] == [404, 404, 200]


def test_a_damaged_run_is_stopped_and_the_job_goes_on(agent, reviewer, colleague):
    damaged, whole = went_bad(agent, "a"), went_bad(agent, "b")
    Checkpoint.objects.filter(run=damaged.run_id, seq=2).update(encrypted_state=b"\x01" * 64)

    outcomes = carry_out(colleague, ask(reviewer, **BAD), resume=True)

    assert outcomes == {damaged.run_id: "damaged", whole.run_id: "resumed"}
    assert agent.resume(damaged).refusal == (409, "run_stopped")


def test_a_version_that_was_tagged_at_the_start_goes_back_to_the_input_once(
    agent, reviewer, colleague
):
    run = agent.start(tags=BAD)
    agent.save(run, {"step": 2})

    assert carry_out(colleague, ask(reviewer, **BAD), resume=True) == {run.run_id: "resumed"}

    restored = agent.resume(run).checkpoint
    assert restored.state == {"step": 1}
    agent.save(run, {"step": "mended"})
    assert preview(reviewer, **BAD).runs == []
    agent.save(run, {"step": "bad again"}, tags=BAD)
    [row] = preview(reviewer, **BAD).runs
    assert row.target_id == reviewer.checkpoint(run, restored.seq + 1).checkpoint_id


@pytest.mark.parametrize("start", [lambda agent: agent.start(tags=BAD), saved_bad_first])
def test_what_a_finished_run_paid_stays_done(agent, reviewer, start):
    run = start(agent)
    paid = agent.claim(run, "refund", amount=1).expect(201)
    agent.report(paid)
    agent.finish(run).expect(200)

    assert [row.stay_done for row in preview(reviewer, **BAD).runs] == [[paid.action_id]]
    for address in ("/jobs/bulk/?operation=rollback&version=2.0", ask(reviewer, **BAD).url):
        page = reviewer.client.get(address).text
        assert f"/actions/{paid.action_id}/" in page
        assert "refund (1)" in page


@pytest.mark.parametrize("kind", ["stop", "rollback", "erasure"])
def test_a_job_stays_without_the_row_of_a_run_that_is_restricted_since(
    agent, reviewer, colleague, third, auditor, kind
):
    hidden, *others = (went_bad(agent, name) for name in ("the-hidden-one", "b", "c"))
    agent.claim(hidden, "refund", amount=1).expect(201)
    if kind == "erasure":
        body = {"scope": "user_id", "reference": "u-17", "reason": "Asked"}
        job = reviewer.post("tenants/retail/erasures", **body).expect(202)
    else:
        job = ask(reviewer, kind, **BAD)
    third.post(f"runs/{hidden.run_id}/grants", people=["auditor-1"]).expect(200)

    def shown():
        addresses = ("/jobs/", job.url, f"{job.url}?format=csv" if kind != "erasure" else job.url)
        return " ".join(reviewer.client.get(address).text for address in addresses)

    before = shown()
    assert colleague.approve_job(job).expect(200).progress == {"done": 0, "total": 2}
    do_jobs()

    assert list(report(reviewer, job)) == [run.run_id for run in others]
    assert reviewer.get(f"jobs/{job.job_id}").progress == {"done": 2, "total": 2}
    assert report(third, job)[hidden.run_id] == "restricted"
    for text in (before, shown()):
        assert "2 runs" in text
        for trace in (
            hidden.name,
            hidden.run_id,
            "3 runs",
            "of 3",
            "refund",
            "Left alone",
            "kept.",
        ):
            assert trace not in text


def test_a_run_that_wakes_after_the_preview_is_not_taken(later, agent, reviewer):
    idle = agent.start("idle")
    later(minutes=5)
    busy = agent.start("busy")
    seen = preview(reviewer, "stop", since=busy.created_at)
    later(minutes=1)
    for run in (idle, busy):
        agent.save(run, {}).expect(201)

    job = ask(reviewer, "stop", seen, since=busy.created_at)

    assert list(report(reviewer, job)) == [busy.run_id]
