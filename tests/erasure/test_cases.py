"""A case is erased as a customer or a user is."""

from django.db import transaction

from records.services.erasure_replay import replay_journal
from tests.cast import do_jobs
from tests.erasure.steps import (
    MARKER,
    answers,
    ask_for,
    carry_out,
    hold,
    hold_all,
    places_of,
    release,
)
from tests.pages.filling import csv_rows, fields, words
from tests.records.story import damage

CASE = f"FR-{MARKER}"


def filed(agent, *customers):
    return [agent.start(each, tags={"case": CASE, "customer": each}) for each in customers]


def test_a_case_is_erased_from_its_page_with_four_eyes_and_its_reference_goes(
    agent, reviewer, colleague
):
    runs, other = filed(agent, "C-1", "C-2"), agent.start(tags={"customer": "C-1"})
    release(reviewer, hold_all(reviewer, "case", CASE, MARKER), MARKER).expect(200)
    reviewer.post("tenants/retail/exports", case=CASE, reason=MARKER).expect(202)
    do_jobs()
    address = f"/runs/{runs[0].run_id}/erase/?what=case-1"
    assert address in reviewer.client.get(f"/runs/{runs[0].run_id}/case/").text
    assert '<option value="case">' in reviewer.client.get("/erasures/new/").text

    page = reviewer.client.get(address)
    job = reviewer.client.post(address, fields(page) | {"reason": MARKER}).url
    assert reviewer.client.post(job, {"answer": "approve"}).status_code == 403
    second = colleague.client.get(job)
    colleague.client.post(job, fields(second) | {"answer": "approve"})
    do_jobs()

    for each in (page, second):
        assert f"For the case “{CASE}”, 2 runs would be erased." in words(each)
        assert "The record of the customers “C-1” and “C-2” in 2 runs goes too" in words(each)
    assert answers(reviewer, *runs, other) == [410, 410, 200]
    assert places_of(MARKER) == set()
    assert "The request was for one case." in words(reviewer.client.get(job))
    receipt = reviewer.client.get(f"{job.replace('jobs', 'erasures')}receipt.csv")
    assert [row["Outcome"] for row in csv_rows(receipt)] == ["Erased"] * 2
    assert damage() == ""


def test_holds_and_restricted_runs_of_a_case_stay(agent, reviewer, colleague, auditor):
    free, held, secret = filed(agent, "C-1", "C-2", "C-3")
    colleague.post(f"runs/{secret.run_id}/grants", people=["auditor-1"]).expect(200, 201)
    on_the_case = hold_all(reviewer, "case", CASE)
    assert ask_for(reviewer, "case", CASE.lower()).refusal == (409, "on_hold")
    release(reviewer, on_the_case).expect(200)
    hold(reviewer, held)

    outcomes = carry_out(colleague, ask_for(reviewer, "case", CASE.lower()))

    assert outcomes == {free.run_id: "erased", held.run_id: "held"}
    assert "run.left_out" in colleague.events(secret)
    assert damage() == ""


def test_a_recovery_erases_the_case_again(agent, reviewer, colleague):
    runs = filed(agent, "C-1", "C-2")
    job = ask_for(reviewer, "case", CASE, MARKER)
    with transaction.atomic():
        carry_out(colleague, job)
        transaction.set_rollback(True)
    assert "Job.request" in places_of(MARKER)

    replay_journal()

    assert answers(reviewer, *runs) == [410, 410]
    assert places_of(MARKER) == set()
