import csv
import io
import re
from datetime import UTC, datetime

import pytest
import time_machine
from django.utils.html import strip_tags

from records.pages import log
from tests.cast import do_jobs


def read(person, **filters):
    page = person.client.get("/log/", filters)
    assert page.status_code == 200
    return " ".join(strip_tags(page.text).split())


def rows(person, **filters):
    answer = person.client.get("/log/", {"format": "csv", **filters})
    return list(csv.DictReader(io.StringIO(answer.content.decode("utf-8-sig"))))


def test_changes_reads_and_refusals_are_sentences(agent, reviewer, auditor, run):
    reviewer.reject(agent.claim(run, "refund", amount=5).review, reason="Paid already")
    agent.claim(run, "refund", amount=5).expect(403)
    reviewer.run(run)

    text = read(auditor)

    assert "fraud-triage saved checkpoint 1" in text
    assert re.search(r"reviewer-1 rejected .*refund.* Paid already", text)
    assert "fraud-triage was refused (action_rejected)" in text
    assert "reviewer-1 opened the run" in text


def test_no_sentence_has_a_gap(agent, reviewer, colleague, auditor, run, set_policy):
    set_policy()
    claim = agent.claim(run, "refund", amount=5)
    reviewer.edit(claim.review, amount=4)
    agent.report(agent.claim(run, "refund", amount=5), result="paid")
    agent.save(run, {"step": 2})
    reviewer.roll_back(run, to=1, acknowledge=[claim])
    do_jobs()
    colleague.approve(reviewer.pending(run)[0])

    said = [row["What"] for row in rows(auditor)]

    assert len(said) > 20
    assert [sentence for sentence in said if "…" in sentence or "{" in sentence] == []


def test_reading_the_log_is_on_the_log(auditor):
    read(auditor)
    assert "auditor-1 looked at the log" in read(auditor)


def test_filters_narrow_by_kind_actor_and_run(agent, other_agent, reviewer, auditor, run):
    other = other_agent.start("dispute-9")
    reviewer.run(run)

    assert {row["Event"] for row in rows(auditor, kind="reads")} == {"run.read"}
    assert {row["Who"] for row in rows(auditor, who=other_agent.row.id)} == {"dispute-resolver"}
    assert {row["Run"] for row in rows(auditor, run=other.run_id)} == {"dispute-9"}


def test_days_are_those_of_the_readers_time_zone(agent, auditor):
    auditor.row.time_zone = "Asia/Tokyo"
    auditor.row.save()
    with time_machine.travel(datetime(2025, 3, 9, 20, 0, tzinfo=UTC)):
        agent.start()

    assert rows(auditor, since="2025-03-09", until="2025-03-09") == []
    assert {row["Run"] for row in rows(auditor, since="2025-03-10", until="2025-03-10")} == {
        "alert-1"
    }


@pytest.mark.parametrize(
    "filters",
    [{"since": "10/03/2025"}, {"until": "9999-12-31"}, {"who": "x"}, {"run": "x"}, {"kind": "x"}],
)
def test_a_bad_filter_shows_no_entries(auditor, run, filters):
    page = auditor.client.get("/log/", filters)
    assert page.status_code == 400
    assert "saved checkpoint" not in page.text


def test_a_restricted_run_is_not_in_the_log_without_a_grant(reviewer, colleague, auditor, run):
    reviewer.post(f"runs/{run.run_id}/grants", people=["reviewer-2"]).expect(200)

    assert "alert-1" in read(colleague)
    assert "fraud-triage saved" not in read(auditor)
    assert not any(row["Run id"] for row in rows(auditor))
    assert auditor.client.get("/log/", {"run": run.run_id}).status_code == 404


def test_another_tenants_entries_are_not_there(outsider, run):
    assert "fraud-triage" not in read(outsider)


def test_older_pages_hold_the_rest(agent, auditor, run, monkeypatch):
    monkeypatch.setattr(log, "PAGE_SIZE", 4)
    for step in range(2, 12):
        agent.save(run, step)
    address, seen = f"?run={run.run_id}&kind=changes", []

    while address:
        page = auditor.client.get(f"/log/{address}")
        seen += re.findall(r"saved checkpoint (\d+)", page.text)
        older = re.search(r'rel="next" href="([^"]+)"', page.text)
        address = older and older[1].replace("&amp;", "&")

    assert seen == [str(step) for step in range(11, 0, -1)]


def test_a_csv_past_the_limit_is_refused_and_not_cut_short(auditor, run, monkeypatch):
    monkeypatch.setattr(log, "MOST_ROWS", 3)
    answer = auditor.client.get("/log/", {"format": "csv"})
    assert answer.status_code == 400
    assert "Choose fewer days" in answer.text


def test_the_queries_do_not_grow_with_the_entries(agent, auditor, django_assert_num_queries):
    agent.start()
    read(auditor)
    with django_assert_num_queries(100, exact=False) as queries:
        read(auditor)
    few = len(queries)
    for number in range(30):
        agent.start(f"alert-{number + 2}")

    with django_assert_num_queries(few):
        read(auditor)
