import pytest

from checkpoints.jobs.services.jobs import run_job
from checkpoints.models import Checkpoint
from records.models import Pack, PackChunk
from records.services import pack_job
from records.tasks import remove_old_packs
from tests.cast import do_jobs
from tests.evidence.packs import Auditor, ask, download, erase, export, report_in
from tests.processes import wait_until
from tests.records.story import damage


@pytest.fixture
def before(monkeypatch):
    """Has something happen once, as a worker reaches a step of the job."""

    def before(step, happening):
        real = getattr(pack_job, step)

        def interrupted(*arguments):
            monkeypatch.setattr(pack_job, step, real)
            happening()
            return real(*arguments)

        monkeypatch.setattr(pack_job, step, interrupted)

    return before


@pytest.mark.parametrize("step", ["_bind", "_complete", "_finish"])
def test_two_workers_on_one_job_export_each_run_once(case, auditor, outside, before, step):
    job = ask(auditor, case="FR-1").expect(202)
    before(step, lambda: run_job(job.job_id))

    run_job(job.job_id)

    assert not outside.fault(download(auditor, auditor.get(f"jobs/{job.job_id}")))
    assert auditor.events(case.second).count("evidence.exported") == 1
    assert not damage()


def test_a_step_saved_while_the_pack_is_made_is_proved_and_said_to_be_unreported(
    agent, run, auditor, outside, before
):
    before("_bind", lambda: agent.save(run, {"step": 2}, label="A late step").expect(201))

    pack = download(auditor, export(auditor, run))

    assert "A late step" not in report_in(pack)
    assert "being made, which number 1." in outside.verify(pack)


@pytest.mark.parametrize("step", ["write_draft", "_bind", "_finish"])
def test_a_run_erased_under_the_workers_hands_leaves_no_pack(case, auditor, before, step):
    job = ask(auditor, case="FR-1").expect(202)
    before(step, lambda: erase(case.first))

    do_jobs()

    assert "was erased" in auditor.get(f"jobs/{job.job_id}").error
    assert not Pack.objects.get().encrypted_chunk_list
    remove_old_packs()
    assert not PackChunk.objects.exists()


def test_a_cancelled_jobs_draft_is_removed(run, reviewer, before):
    job = ask(reviewer, run).expect(202)
    before("seal_now", lambda: reviewer.post(f"jobs/{job.job_id}/cancellation").expect(200))
    do_jobs()
    assert PackChunk.objects.exists()

    remove_old_packs()

    assert not Pack.objects.get().encrypted_chunk_list
    assert not PackChunk.objects.exists()


def test_an_auditor_cancels_their_own_export_and_nobody_elses(run, auditor, reviewer):
    by_api, by_page, others = (ask(each, run).job_id for each in (auditor, auditor, reviewer))

    assert auditor.post(f"jobs/{others}/cancellation").http == 403
    assert auditor.post(f"jobs/{by_api}/cancellation").status == "cancelled"
    assert 'value="cancel"' in auditor.client.get(f"/jobs/{by_page}/").text
    auditor.client.post(f"/jobs/{by_page}/", {"answer": "cancel"})
    assert auditor.get(f"jobs/{by_page}").status == "cancelled"
    assert not damage()


def test_a_changed_working_table_is_not_sealed_into_a_report(run, auditor):
    Checkpoint.objects.update(label="Customer consented")

    job = export(auditor, run)

    assert (job.status, job.download_url) == ("failed", None)
    assert "differs from the log in: label" in job.error


def test_a_job_fails_plainly_if_the_log_cannot_be_sealed(run, auditor, seals_dir):
    seals_dir.write_text("Not a folder")

    assert "the seals folder cannot be used" in export(auditor, run).error


def test_a_report_past_the_limit_fails_its_job(run, auditor, settings):
    settings.MAX_PACK_BYTES = 100

    assert "limit of 100 bytes" in export(auditor, run).error


# A worker that is killed once its draft has committed. Only a real one can finish the job.
KILLED_WORKER = """
import os, signal
from checkpoints.models import Job, Run
from checkpoints.jobs.services import jobs
from checkpoints.search.queries.selections import select_run
from records.services import exports, pack_job
from tenants.models import Person

run = Run.objects.get(tenant__slug="evidence")
print(run.tenant.log.verifier_key)
jobs.send_job = lambda job: None
job = exports.request_export(select_run(run), actor=Person.objects.get(username="exporter-1"))
print(job.id, flush=True)

def die(log):
    Job.objects.filter(id=job.id).update(touched_at="2020-01-01 00:00Z")  # Spares the wait.
    os.kill(os.getpid(), signal.SIGKILL)

pack_job.seal_now = die
jobs.run_job(str(job.id))
"""


def test_another_worker_finishes_what_a_killed_one_began(shared_server, tmp_path):
    server = shared_server
    keys = server.populate("evidence", people={"exporter-1": ["auditor"]}, agents=["triage"])
    state = {"user_id": "u-17", "state": 1}
    run_id = server.client(keys["triage"]).post("/api/v1/checkpoints", json=state).json()["run_id"]

    killed = server.run("shell", "--no-imports", "--command", KILLED_WORKER, check=False)

    assert killed.returncode == -9, killed.stderr
    key, job_id = killed.stdout.split()
    person = server.sign_in("exporter-1")
    url = wait_until(lambda: person.get(f"/api/v1/jobs/{job_id}").json()["download_url"])
    assert not Auditor(key, tmp_path).fault(person.get(url).content)
    events = person.get(f"/api/v1/runs/{run_id}/events").json()["results"]
    assert [each["event"] for each in events].count("evidence.exported") == 1
