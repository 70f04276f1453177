"""Nothing more goes than was approved, whatever happens between preview, approval and job."""

import pytest

from checkpoints.models import Job
from tenants.models import AgentKey
from tests import cast
from tests.cast import do_jobs
from tests.erasure.steps import (
    answers,
    ask_for,
    ask_for_run,
    carry_out,
    counts,
    hold,
    preview,
    release,
)
from tests.erasure.test_retention import ago
from tests.pages.filling import fields, words
from tests.records.story import damage
from tests.selections.steps import outcomes


@pytest.fixture
def runs(agent):
    return [agent.start(name, tags={"customer": "C-1"}) for name in ("grows", "same")]


@pytest.mark.parametrize("growth", ["fork", "customer", "case"])
def test_a_run_that_grew_after_the_approval_is_kept_and_flagged(
    growth, runs, agent, reviewer, colleague
):
    job = ask_for(reviewer, "customer", "C-1")
    colleague.approve_job(job).expect(200)
    agent.save(runs[1], 2, tags={"customer": "c-1"}).expect(201)
    if growth == "fork":
        agent.fork(agent.checkpoint(runs[0], 1)).expect(201)
    else:
        agent.save(runs[0], 2, tags={growth: "X-2"}).expect(201)

    do_jobs()

    assert list(outcomes(reviewer, f"jobs/{job.job_id}").values()) == ["grown", "erased"]
    assert answers(reviewer, *runs) == [200, 410]
    assert "This run was not erased" in reviewer.client.get(runs[0].url).text
    assert "1 run was erased, and 1 run kept" in reviewer.client.get(job.url).text
    assert set(carry_out(colleague, ask_for(reviewer, "customer", "C-1")).values()) == {"erased"}
    assert damage() == ""


@pytest.mark.parametrize("told", ["asker", "approver"])
def test_a_run_that_either_was_told_is_on_hold_stays_after_a_release(
    told, runs, reviewer, colleague
):
    if told == "asker":
        held, job = hold(reviewer, runs[0]), ask_for(reviewer, "customer", "C-1")
        release(reviewer, held).expect(200)
    else:
        job, held = ask_for(reviewer, "customer", "C-1"), hold(reviewer, runs[0])
    assert counts(colleague.get(f"jobs/{job.job_id}/description"))["held"] == 1
    colleague.approve_job(job).expect(200)
    release(reviewer, held)

    do_jobs()

    assert answers(reviewer, *runs) == [200, 410]
    assert damage() == ""


def test_a_run_that_the_approver_could_not_see_stays_when_they_are_let_in(
    runs, reviewer, colleague, auditor
):
    job, grants = ask_for(reviewer, "customer", "C-1"), f"runs/{runs[0].run_id}/grants"
    reviewer.post(grants, people=["auditor-1"]).expect(200, 201)
    colleague.approve_job(job).expect(200)
    reviewer.post(grants, people=["reviewer-2"]).expect(200, 201)

    do_jobs()

    assert answers(reviewer, *runs) == [200, 410]


def test_a_key_that_was_pinned_after_the_request_keeps_its_pin(run, agent, reviewer, colleague):
    cast.Agent(agent.row, "u-17")
    job = ask_for(reviewer, "user_id", "u-17")
    cast.Agent(agent.row, "u-17")

    carry_out(colleague, job)

    assert AgentKey.objects.filter(user_id="u-17").count() == 1


def test_asking_is_refused_if_more_would_go_than_the_preview_said(runs, agent, reviewer):
    address = f"/runs/{runs[0].run_id}/erase/?what=customer-1"
    page, seen = reviewer.client.get(address), preview(reviewer, "customer", "C-1")
    agent.save(runs[0], 2, tags={"customer": "C-2"}).expect(201)

    again = reviewer.client.post(address, fields(page) | {"reason": "Art. 17"})
    by_api = ask_for(reviewer, "customer", "C-1", digest=seen.description.digest)

    assert (again.status_code, by_api.refusal) == (409, (409, "description_changed"))
    assert not Job.objects.exists()
    assert "The record of the customer “C-2”" in words(again)
    assert reviewer.client.post(address, fields(again) | {"reason": "Art. 17"}).status_code == 302


def test_approving_is_refused_if_more_would_go_than_the_page_said(run, agent, reviewer, colleague):
    job = ask_for_run(reviewer, run)
    placed = hold(reviewer, run)
    page = colleague.client.get(job.url)
    release(reviewer, placed).expect(200)

    again = colleague.client.post(job.url, fields(page) | {"answer": "approve"})

    assert "no run would be erased" in words(page)
    assert (again.status_code, Job.objects.get().status) == (409, "awaiting_approval")
    assert "1 run would be erased" in words(again)
    agent.finish(run).expect(200)
    assert colleague.client.post(job.url, fields(again) | {"answer": "approve"}).status_code == 302


def test_a_retention_is_not_approved_on_counts_from_before_a_release(agent, admin, reviewer):
    with ago(100):
        run = agent.start()
    placed, job = hold(reviewer, run), admin.put("tenants/retail/retention", days=30)
    page = reviewer.client.get(job.url)
    assert counts(reviewer.get(f"holds/{placed.hold_id}/release"))["proposed_retention"] == 1
    release(reviewer, placed).expect(200)

    again = reviewer.client.post(job.url, fields(page) | {"answer": "approve"})

    assert "No run would be removed now." in words(page)
    assert (again.status_code, "1 run would be removed" in words(again)) == (409, True)
