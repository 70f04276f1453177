"""An entry says what the person really did, also when its run is erased."""

import pytest

from audit.models import Entry
from audit.recording import record
from checkpoints.events import Event
from checkpoints.models import Run
from records.queries.readers import readers_of
from records.reading.sentences import sentence
from tests.cast import do_jobs
from tests.erasure.steps import MARKER, ask_for_run, carry_out, hold, release
from tests.records.test_log_page import read, rows


def said_by(person):
    entries = Entry.objects.filter(actor_id=person.row.id).order_by("id")
    return [sentence(entry) for entry in entries.exclude(event="person.signed_in")]


def visits(run, maker):
    readers = readers_of([Run.objects.get(id=run.run_id)], maker.row)
    return {reader.actor_name: reader.times for reader in readers}


def test_one_opening_is_logged_once_and_each_other_read_in_its_own_words(agent, auditor, run):
    step = f"/checkpoints/{agent.save(run, {'step': 2, 'seen': {'a': 1}}).checkpoint_id}/"
    claim = agent.claim(run, "refund", amount=5)
    page, log, api = f"/runs/{run.run_id}/", f"/log/?run={run.run_id}", f"/api/v1/runs/{run.run_id}"
    reads = {
        page: "opened the run",
        log: "read the run’s log",
        f"{log}&kind=reads": "filtered the run’s log",
        f"{log}&before=999999": "read more of the run’s log",
        f"{log}&format=csv": "downloaded the run’s log as CSV",
        f"{page}?show=actions": "filtered the run’s timeline to actions",
        f"{page}?from=2&to=3": "read more of the run’s timeline",
        f"{page}?whole=1": "opened the run’s timeline in full",
        f"{page}?format=csv": "downloaded the run’s timeline as CSV",
        f"{page}user/": "opened the user’s timeline",
        f"{page}checkpoints/?q=input": "searched the run’s checkpoints",
        f"{step}?at=/seen": "read more of checkpoint 2",
        f"{step}download/": "downloaded checkpoint 2",
        f"{step}compare/": "compared checkpoints 1 and 2",
        f"/checkpoints/{run.head_id}/compare/": "compared checkpoint 1 and an empty state",
        f"{api}/events": "read the run’s log",
        f"{api}/actions": "listed the run’s actions",
        f"{api}/notes": "read the notes on the run",
        f"/api/v1/actions/{claim.action_id}/grounds": "read the grounds for the action refund",
        "/log/?format=csv": "downloaded the log as CSV",
        "/runs/?format=csv": "downloaded a list of runs as CSV",
    }

    for address in reads:
        assert auditor.client.get(address).status_code == 200, address

    assert said_by(auditor) == list(reads.values())
    assert Entry.objects.filter(event="run.read").count() == 1


def test_a_file_that_is_logged_as_its_page_is_logged_as_a_download_too(auditor):
    auditor.client.get("/policy/")
    auditor.client.get("/policy/", {"format": "csv"})

    assert said_by(auditor) == [*["read the policy"] * 2, "downloaded the file “policy-0” as CSV"]


def test_a_comparison_across_runs_tells_each_run_its_own_checkpoint(agent, auditor, run):
    other = agent.start("alert-2")
    second = agent.save(other, {"step": 2}).checkpoint_id

    auditor.get(f"checkpoints/{second}/diff", base=run.head_id).expect(200)

    for each, seq in ((run, 1), (other, 2)):
        expected = f"compared checkpoint {seq} and a checkpoint of another run"
        assert rows(auditor, run=each.run_id)[0]["What"] == expected


def test_a_customer_is_told_of_visits_also_from_the_first_releases_entries(
    reviewer, auditor, run, later
):
    stream = Run.objects.get(id=run.run_id).stream
    for _ in range(7):
        record(stream, Event.RUN_READ, actor=auditor.row, subject=run.run_id)
        later(minutes=5)
    assert visits(run, reviewer) == {"auditor-1": 1}
    assert "opened the run" not in said_by(auditor)

    later(hours=2)
    auditor.client.force_login(auditor.row)
    for address in (f"/runs/{run.run_id}/", f"/log/?run={run.run_id}&format=csv"):
        auditor.client.get(address)
    assert visits(run, reviewer) == {"auditor-1": 2}

    reviewer.client.force_login(reviewer.row)
    reviewer.client.get(f"/runs/{run.run_id}/user/access-report/")
    assert visits(run, reviewer) == {"auditor-1": 2}
    assert visits(run, auditor) == {"auditor-1": 2, "reviewer-1": 1}


@pytest.fixture
def busy(agent, reviewer, colleague):
    run = agent.start(MARKER, tags={"customer": MARKER})
    reviewer.approve(agent.claim(run, MARKER).review, reason=MARKER)
    agent.report(claim := agent.claim(run, MARKER), result=MARKER)
    agent.claim(run, MARKER, amount=2).expect(409)
    agent.save(run, {"step": 2})
    release(colleague, hold(reviewer, run, MARKER)).expect(200)
    reviewer.roll_back(run, to=1, acknowledge=[claim], reason=MARKER)
    do_jobs()
    reviewer.client.get(f"/runs/{run.run_id}/")
    return run


def test_an_erased_runs_entries_remain_without_their_content(
    busy, agent, reviewer, colleague, auditor, admin, outsider
):
    before = auditor.events(busy)
    carry_out(colleague, ask_for_run(reviewer, busy))
    log = f"/log/?run={busy.run_id}"

    gone = auditor.client.get(f"/runs/{busy.run_id}/")
    text, lines = read(auditor, run=busy.run_id), rows(auditor, run=busy.run_id)
    events = auditor.events(busy)

    assert (gone.status_code, f'href="{log}"' in gone.text) == (410, True)
    assert "Log of an erased run" in text
    assert "reviewer-1 approved a request" in text
    assert (events[: len(before)], events[-1]) == (before, "stream.erased")
    assert [line["Event"] for line in reversed(lines)] == events
    assert [line["What"] for line in lines if "…" in line["What"]] == []
    assert MARKER not in text + str(lines)
    assert f"downloaded the log of the erased run {busy.run_id} as CSV" in said_by(auditor)
    assert agent.get(f"runs/{busy.run_id}/events").refusal == (410, "erased")
    for person in (admin, outsider):
        assert person.client.get(log).status_code == 404
        assert person.get(f"runs/{busy.run_id}/events").http == 404


def test_an_erased_run_that_was_restricted_stays_so(run, reviewer, colleague, auditor):
    reviewer.post(f"runs/{run.run_id}/grants", people=["reviewer-2"]).expect(200)
    carry_out(colleague, ask_for_run(reviewer, run))

    assert "restricted the run to named people" in read(colleague, run=run.run_id)
    assert auditor.client.get("/log/", {"run": run.run_id}).status_code == 404
    assert auditor.get(f"runs/{run.run_id}/events").http == 404
    assert run.run_id not in str(rows(auditor))
    assert "erased run" not in read(auditor).lower()
