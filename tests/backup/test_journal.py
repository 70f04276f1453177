"""The safety journal: what it holds, who can write it, and what its folder's trouble does."""

import json
import threading
from zipfile import ZipFile

import pytest

from audit.models import Stream
from checkpoints.jobs.services.jobs import run_job
from checkpoints.models import GapEvent, Recovery
from records.erasing.cleanup import finalize_erasures
from records.journal import files, writing
from records.models import JournalDue, LineDue
from tenants.services.accounts import change_password
from tests.backup.conftest import recovery_page
from tests.cast import do_jobs, rule
from tests.records.story import damage, seal

SUSPENSION = "tenants/retail/agents/fraud-triage/suspension"


@pytest.fixture
def journal(settings):
    return lambda: sorted(settings.SEALS_DIR.glob("*/journal-*/*/*"), key=lambda path: path.name)


@pytest.fixture
def broken_folder(settings):
    """A file stands where the seals folder was, which stops root too. Call it to mend that."""

    def break_it():
        folder, aside = settings.SEALS_DIR, settings.SEALS_DIR.with_name("aside")
        folder.rename(aside)
        folder.touch()
        return lambda: (folder.unlink(), aside.rename(folder))

    return break_it


def is_suspended(agent):
    return agent.get("runs").refusal == (403, "agent_suspended")


def test_it_holds_no_content_and_no_reference(backup, set_policy, agent, reviewer, journal):
    set_policy(rule("pay-zebra", 0, ("/to", "==", "zebra"), name="zebra"))
    run = agent.start("run-zebra", user_id="zebra", tags={"case": "zebra"})
    go = agent.claim(run, "pay-zebra", key="zebra", summary="zebra", to="zebra").expect(201)
    reviewer.reject(agent.claim(run, "close-zebra").review, reason="zebra").expect(201)
    reviewer.post("tenants/retail/holds", scope="case", reference="zebra", reason="zebra")
    reviewer.stop(run, reason="zebra").expect(200)
    change_password("a zebra is a long password", actor=reviewer.row)

    written = "".join(path.read_text() for path in journal())

    for event in ("policy.changed", "action.released", "review.rejected", "hold.placed"):
        assert event in written
    for secret in (
        "zebra",
        b"zebra".hex(),
        go.idempotency_key,
        reviewer.row.password,
        "reviewer-1",
    ):
        assert secret not in written


def test_a_row_inserted_in_the_database_becomes_no_line(backup, tenant, agent, reviewer, run):
    reviewer.post(SUSPENSION, reason="Bad rule").expect(200)
    backup.take()
    genuine = bytes(LineDue.objects.latest("id").signed)
    forged = genuine.replace(b"agent.suspended", b"agent.reinstated")
    forged = forged.replace(b'"entry": ', b'"entry": 9')
    LineDue.objects.create(log=tenant.log, signed=forged)
    JournalDue.objects.create(log=tenant.log, kind=JournalDue.Kind.RUN, subject=run.run_id)
    seal()
    finalize_erasures(tenant)

    said = backup.recover(reviewer)

    assert "Runs erased again: 0" in said
    assert is_suspended(agent)
    assert "could not be read" not in recovery_page(reviewer)


def test_a_changed_or_moved_file_is_passed_over_and_reported(
    backup, agent, reviewer, journal, capsys
):
    reviewer.post(SUSPENSION, reason="Bad rule").expect(200)
    reviewer.post(SUSPENSION.replace("suspension", "reinstatement"), reason="Mended").expect(200)
    reviewer.post(SUSPENSION, reason="It was not").expect(200)
    backup.take()
    lifted = journal()[-2]
    lifted.with_name("000000099998-00.journal").write_bytes(lifted.read_bytes())
    changed = lifted.read_bytes().replace(b'"entry": ', b'"entry": 9')
    lifted.with_name("000000099999-00.journal").write_bytes(changed)

    backup.recover(reviewer)

    said = capsys.readouterr().err
    assert "is not where Waypost wrote it" in said
    assert "was not written by Waypost" in said
    assert is_suspended(agent)
    assert "Part of the journal could not be read" in recovery_page(reviewer)


def test_a_damaged_run_costs_only_its_own_line(backup, agent, reviewer, run, capsys):
    streams = Stream.objects.filter(id=run.run_id)
    whole = streams.get().wrapped_key
    streams.update(wrapped_key=b"damaged")
    backup.take()
    streams.update(wrapped_key=whole)
    reviewer.stop(run).expect(200)
    reviewer.post(SUSPENSION, reason="Bad rule").expect(200)

    said = backup.recover()

    assert "Changes that need a person: 1" in said
    assert "(run.stopped) was not replayed" in capsys.readouterr().err
    assert is_suspended(agent)


def test_a_folder_that_cannot_be_written_stops_nothing_and_the_worker_catches_up(
    backup, set_policy, agent, reviewer, run, broken_folder
):
    set_policy(rule("*", 0))
    backup.take()
    mend = broken_folder()
    agent.claim(run, "refund").expect(201)
    reviewer.post(SUSPENSION, reason="Bad rule").expect(200)
    seal()
    assert is_suspended(agent)

    mend()
    seal()

    assert not LineDue.objects.exists()
    backup.recover()
    assert is_suspended(agent)


def test_a_folder_that_hangs_holds_up_one_call_briefly(
    backup, agent, reviewer, run, journal, monkeypatch
):
    answers, writes = threading.Event(), []
    monkeypatch.setattr(writing, "WRITE_TIMEOUT_SECONDS", 0.05)
    monkeypatch.setattr(files, "write_once", lambda *_: (writes.append(1), answers.wait()))
    try:
        reviewer.stop(run).expect(200)
        reviewer.post(SUSPENSION, reason="Bad rule").expect(200)
    finally:
        answers.set()
        for thread in writing._hanging:
            thread.join()

    assert is_suspended(agent)
    assert len(writes) == 1


def test_a_recovery_takes_the_lines_that_are_due_from_the_database_it_replaces(
    backup, agent, reviewer, broken_folder
):
    backup.take()
    mend = broken_folder()
    reviewer.post(SUSPENSION, reason="Bad rule").expect(200)
    mend()

    backup.recover()

    assert is_suspended(agent)


def test_a_file_that_a_full_disk_cut_short_is_written_again(backup, agent, reviewer, journal):
    backup.take()
    reviewer.post(SUSPENSION, reason="Bad rule").expect(200)
    journal()[-1].write_bytes(b'{"format": 1, "lo')
    seal()

    backup.recover(reviewer)

    assert is_suspended(agent)
    assert "could not be read" not in recovery_page(reviewer)


def test_what_an_earlier_recovery_replayed_is_not_replayed_over_what_came_after(
    backup, agent, reviewer
):
    reviewer.post(SUSPENSION, reason="Bad rule").expect(200)
    backup.take()
    reviewer.post(SUSPENSION.replace("suspension", "reinstatement"), reason="Mended").expect(200)
    backup.recover(reviewer)
    reviewer.post(SUSPENSION, reason="It was not").expect(200)
    backup.take()

    backup.recover()

    assert is_suspended(agent)


def test_a_backup_leaves_out_the_journals_older_days(backup, agent, reviewer, journal, later):
    later(days=3)
    reviewer.post(SUSPENSION, reason="Bad rule").expect(200)

    backup.take()

    with ZipFile(backup.path) as file:
        lines = [file.read(name) for name in file.namelist() if "/journal-" in name]
    assert [json.loads(line.partition(b"\n")[0])["event"] for line in lines] == ["agent.suspended"]
    assert "has nothing later than the backup" in backup.recover()


def test_verification_names_a_release_that_was_hidden_and_a_state_that_was_ended(
    backup, set_policy, agent, reviewer, run
):
    set_policy(rule("*", 0))
    backup.take()
    agent.claim(run, "refund").expect(201)
    backup.recover()
    assert not damage()

    GapEvent.objects.update(run_hash="")
    Recovery.objects.update(ended_at=Recovery.objects.get().created_at)

    assert "differs from the log in: gap record, ended at" in damage()


def test_an_erasure_that_waits_for_the_folder_names_the_cause(
    backup, reviewer, colleague, run, broken_folder
):
    job = reviewer.post(f"runs/{run.run_id}/erasure", reason="Asked to").expect(202)
    colleague.approve_job(job).expect(200)
    mend = broken_folder()

    run_job(job.job_id)

    page = reviewer.client.get(job.url).text
    assert "The seals folder cannot be written: Not a directory." in page
    assert "A worker is doing it" not in page
    assert "Not a directory" in reviewer.get(f"jobs/{job.job_id}").delayed_because
    mend()
    do_jobs()
    assert reviewer.get(f"jobs/{job.job_id}").status == "done"
    assert "cannot be written" not in reviewer.client.get(job.url).text
