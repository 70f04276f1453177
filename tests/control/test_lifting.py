"""A restriction is lifted by two of the run's readers."""

import pytest

from checkpoints.models import Job, Run
from tests.cast import do_jobs
from tests.control.restrictions import ask, restrict, sees
from tests.erasure.steps import ask_for_run
from tests.evidence.packs import pack_of, report_in
from tests.pages.desk import queue_rows, words
from tests.pages.forms import FormPage
from tests.records.story import damage
from tests.search.indexing import chat, found, index_runs


@pytest.fixture
def secret(agent, reviewer, colleague):
    run = agent.start("sar-1")
    restrict(reviewer, run, "reviewer-2")
    return run


def test_one_reader_asks_on_the_page_and_another_approves_from_the_queue(
    secret, reviewer, colleague, third
):
    address = f"/runs/{secret.run_id}/"
    assert "Lift the restriction" in words(reviewer.client.get(address))
    page = FormPage(reviewer, address + "lift/").fill({"Reason": "The wrong run"})

    assert "reviewer-1 asked to lift this" in page.press("Lift the restriction").words
    assert "Lift a restriction" not in queue_rows(third)
    job = FormPage(colleague, queue_rows(colleague)["Lift a restriction"])
    assert "Every reviewer and auditor of Retail banking will see this run" in job.words
    assert "The wrong run" in job.words
    job.press("Approve")
    do_jobs()

    shown = words(third.client.get(address))
    assert "Lifted the restriction, with the approval of reviewer-2" in shown
    assert "The wrong run" in shown
    assert "Lift the restriction" not in shown
    assert "with the approval of reviewer-2" in report_in(pack_of(third, secret))
    assert damage() == ""


def test_nothing_opens_before_a_second_reader_approves(secret, reviewer, third, auditor, admin):
    restrict(reviewer, secret, "auditor-1")
    assert ask(auditor, secret).http == 403
    assert ask(third, secret).http == 404
    assert ask(reviewer, secret, " ").http == 400

    job = ask(reviewer, secret).expect(202)

    assert ask(reviewer, secret).refusal == (409, "lift_pending")
    assert reviewer.approve_job(job).refusal == (403, "four_eyes")
    assert auditor.approve_job(job).refusal == (403, "forbidden")
    for stranger in (third, admin):
        assert stranger.approve_job(job).http == 404
        assert stranger.get("jobs").results == []
    assert "Lift" not in words(third.client.get("/log/"))
    do_jobs()
    assert not sees(third, secret)


def test_the_whole_family_opens_and_a_later_restriction_starts_afresh(
    secret, agent, reviewer, colleague, third
):
    fork = reviewer.fork(reviewer.checkpoint(secret, 1)).expect(201)
    job = ask(reviewer, fork).expect(202)
    assert ask(colleague, secret).refusal == (409, "lift_pending")
    reviewer.fork(reviewer.checkpoint(secret, 1), "while it waits").expect(201)

    colleague.approve_job(job).expect(200)
    do_jobs()
    reviewer.fork(reviewer.checkpoint(secret, 1), "afterwards").expect(201)

    assert [each.restricted for each in third.get("runs").results] == [False] * 4
    assert "run.restriction_lifted" in third.events(fork)
    assert ask(reviewer, secret).refusal == (409, "not_restricted")
    restrict(third, secret, "reviewer-2")
    assert not sees(reviewer, secret)
    assert damage() == ""


@pytest.mark.parametrize("is_approved", [False, True])
@pytest.mark.parametrize("change", ["joins", "leaves"])
def test_a_request_ends_when_the_readers_change(
    secret, reviewer, colleague, third, auditor, admin, change, is_approved
):
    restrict(reviewer, secret, "reviewer-3")
    job = ask(reviewer, secret).expect(202)
    if is_approved:
        colleague.approve_job(job).expect(200)

    if change == "joins":
        restrict(third, secret, "auditor-1")
    else:
        admin.client.post(f"/admin/people/{third.row.id}/remove/")

    assert colleague.approve_job(job).refusal == (409, "job_closed")
    do_jobs()
    assert "readers changed" in reviewer.get(f"jobs/{job.job_id}").error
    assert reviewer.run(secret).restricted
    ask(reviewer, secret).expect(202)
    assert damage() == ""


def test_a_search_finds_the_run_once_it_is_lifted(agent, reviewer, colleague, third):
    run = chat(agent, "sar-2", "Where is my parcel?")
    restrict(reviewer, run, "reviewer-2")
    job = ask(reviewer, run).expect(202)
    index_runs()
    assert found(third, "parcel") == []

    colleague.approve_job(job).expect(200)
    do_jobs()

    assert found(third, "parcel") == ["sar-2"]


def test_a_request_is_withdrawn_or_declined(secret, reviewer, colleague):
    for person, button in ((reviewer, "Withdraw"), (colleague, "Decline")):
        job = ask(reviewer, secret).expect(202)

        assert "was not lifted" in FormPage(person, f"/jobs/{job.job_id}/").press(button).words
        assert colleague.approve_job(job).refusal == (409, "job_closed")


def test_a_lone_reviewer_lifts_only_where_four_eyes_is_off(
    tenant, run, reviewer, colleague, auditor
):
    restrict(reviewer, run, "auditor-1")
    assert ask(reviewer, run).refusal == (409, "no_second_reader")

    tenant.four_eyes = False
    tenant.save()
    ask(reviewer, run).expect(202)
    do_jobs()

    assert "with four eyes off" in words(colleague.client.get(f"/runs/{run.run_id}/"))


def test_an_agent_cannot_ask(secret, agent):
    assert ask(agent, secret).refusal == (403, "forbidden")


def test_a_request_goes_with_its_erased_run_which_stays_restricted(secret, reviewer, colleague):
    job = ask(reviewer, secret).expect(202)

    colleague.approve_job(ask_for_run(reviewer, secret).expect(202)).expect(200)
    do_jobs()

    assert colleague.approve_job(job).http in (404, 410)
    assert not Job.objects.filter(kind="lift").exists()
    assert Run.objects.get().restricted
    assert damage() == ""
