"""A `user_id` has the page, holds and reports that a customer has."""

import io
import zipfile

import pytest

from records.tasks import apply_retention
from tests.cast import do_jobs
from tests.erasure.steps import (
    MARKER,
    answers,
    ask_for,
    ask_for_run,
    carry_out,
    hold_all,
    places_of,
    release,
)
from tests.erasure.test_retention import ago
from tests.records.story import damage

CARD = "4111111111111111"


@pytest.fixture
def runs(agent, other_agent, colleague, auditor):
    """Two agents' runs for one user, a restricted one, and one for a user who is spelled alike."""
    mine, theirs = agent.start("chat-one", "ab"), other_agent.start("chat-two", "ab")
    hidden = agent.start("chat-hidden", "ab")
    colleague.post(f"runs/{hidden.run_id}/grants", people=["auditor-1"]).expect(200, 201)
    return mine, theirs, hidden, agent.start("chat-alike", "AB", tags={"user_id": "ab"})


@pytest.mark.parametrize("end", ["", "?format=csv", "access-report/"])
def test_the_page_and_its_reports_hold_the_visible_runs_of_exactly_that_user(runs, reviewer, end):
    before = len(reviewer.events(runs[1]))

    text = reviewer.client.get(f"/runs/{runs[0].run_id}/user/{end}").text

    assert [run.name in text for run in runs] == [True, True, False, False]
    assert ("Several agents use this user ID" in text) == ("csv" not in end)
    assert "restricted run" not in text
    assert any(event.endswith("read") for event in reviewer.events(runs[1])[before:])


def test_a_pack_holds_the_visible_runs_of_exactly_that_user(runs, reviewer):
    job = reviewer.post("tenants/retail/exports", user_id="ab").expect(202)
    do_jobs()

    pack = zipfile.ZipFile(io.BytesIO(reviewer.client.get(f"/jobs/{job.job_id}/pack/").getvalue()))
    report = pack.read("report.html").decode()
    assert "Evidence for user ab" in report
    assert [run.name in report for run in runs] == [True, True, False, False]


def test_a_hold_keeps_later_and_restricted_runs_of_exactly_that_user(
    runs, agent, reviewer, colleague
):
    at = f"/runs/{runs[0].run_id}/"
    reviewer.client.post(f"{at}hold/", {"what": "user_id-1", "reason": "Sued"})
    every = [*runs, agent.start("chat-later", "ab")]

    assert "Hold on the user ab" in reviewer.client.get(f"{at}user/").text
    assert "Hold on" not in reviewer.client.get(f"/runs/{runs[3].run_id}/user/").text
    assert [ask_for_run(colleague, run).http for run in every] == [409, 409, 409, 202, 409]
    assert damage() == ""


def test_retention_spares_a_user_on_hold(agent, admin, reviewer):
    with ago(40):
        kept, due = agent.start(user_id="ab"), agent.start(user_id="AB")
    hold_all(reviewer, "user_id", "ab")
    reviewer.approve_job(admin.put("tenants/retail/retention", days=30)).expect(200)
    do_jobs()

    apply_retention()

    assert answers(reviewer, kept, due) == [200, 410]


def test_a_typed_user_is_taken_only_if_it_is_clear_who_is_meant(runs, agent, reviewer):
    agent.start(user_id="u-17")
    unclear = reviewer.post("tenants/retail/holds", scope="user_id", reference="Ab", reason="Sued")

    assert "Type one exactly" in unclear.expect(400).detail
    assert hold_all(reviewer, "user_id", " U-17\u200b").reference == "u-17"
    assert hold_all(reviewer, "user_id", " Nobody yet ").reference == "Nobody yet"
    assert ask_for(reviewer, "user_id", "Nobody yet").refusal == (409, "on_hold")
    assert ask_for(reviewer, "user_id", "nobody yet").http == 202


def test_a_released_hold_goes_with_the_last_run_of_its_user(agent, reviewer, colleague):
    run = agent.start(user_id=MARKER)
    release(reviewer, hold_all(reviewer, "user_id", MARKER)).expect(200)

    carry_out(colleague, ask_for_run(reviewer, run))

    assert (places_of(MARKER), damage()) == (set(), "")


def test_the_page_offers_to_erase_all_that_it_shows_or_one_agents_part(runs, reviewer):
    at = f"/runs/{runs[0].run_id}/"

    assert f"{at}erase/?what=user_id-1" in reviewer.client.get(f"{at}user/").text
    assert "2 runs would be erased" in reviewer.client.get(f"{at}erase/?what=user_id-1").text
    assert "1 run would be erased" in reviewer.client.get(f"{at}erase/?what=user_id").text


def test_a_user_that_is_a_card_number_is_in_no_page_or_address(agent, reviewer):
    at = f"/runs/{agent.start(user_id=CARD).run_id}/"
    hold = reviewer.client.post(f"{at}hold/", {"what": "user_id-1", "reason": "Sued"}).url

    assert all(f'href="{at}user/"' in reviewer.client.get(path).text for path in ("/runs/", at))
    ends = ("user/", "user/export/", "user/access-report/", "erase/?what=user_id-1")
    for path in (hold, "/holds/", "/log/", *(at + end for end in ends)):
        page = reviewer.client.get(path)
        assert (page.status_code, CARD in page.text) == (200, False)
