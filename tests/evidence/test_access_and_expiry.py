from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta

import pytest
import time_machine
from django.db import connection
from django.utils import timezone

from audit.models import Entry
from checkpoints.models import Job
from records.models import Pack, PackChunk
from records.services import pack_job, pack_limits
from records.tasks import remove_old_packs
from tenants.models import Tenant, TenantGrant
from tests import cast
from tests.evidence.packs import REVEALED, ask, download, erase, export
from tests.pages.runs import read
from tests.records.story import damage


def fetch(person, job):
    return person.get(f"jobs/{job.job_id}/pack").refusal


def take_role(person, role):
    TenantGrant.objects.filter(user=person.row, permission__codename=role).delete()


def stored():
    return Pack.objects.values_list("encrypted_chunk_list", "encrypted_scope", "encrypted_reason")


def test_revealing_takes_the_role_and_a_reason(run, auditor, revealer):
    assert ask(auditor, run, **REVEALED).refusal == (403, "forbidden")
    assert list(ask(revealer, run, reveal=True, reason=" ").errors) == ["reason"]
    assert not Job.objects.exists()


def test_each_download_is_logged_in_each_run(case, revealer):
    job = export(revealer, case="FR-1", **REVEALED)

    assert download(revealer, job) == download(revealer, job)

    assert "evidence.downloaded" in revealer.client.get("/log/?kind=reads").text
    for run in (case.first, case.second):
        assert revealer.events(run).count("evidence.downloaded") == 2
        reveals = Entry.objects.filter(stream=run.run_id, event="content.revealed")
        assert [entry.content["reason"] for entry in reveals] == [REVEALED["reason"]] * 2


def test_a_revealed_pack_is_only_for_its_exporter_while_they_may_reveal(run, tenant, revealer):
    job = export(revealer, run, **REVEALED)

    assert fetch(cast.Person(tenant, "revealer-2", "auditor", "reveal"), job) == (403, "forbidden")
    take_role(revealer, "reveal")
    assert fetch(revealer, job) == (403, "forbidden")


def test_a_later_restriction_leaves_the_exporter_the_job_but_not_the_pack(
    case, reviewer, colleague, third, auditor
):
    job = export(auditor, case="FR-1")

    reviewer.post(f"runs/{case.second.run_id}/grants", people=["reviewer-2"]).expect(200, 201)

    assert fetch(auditor, job) == (403, "forbidden")
    page = read(auditor, job.url)
    assert "may no longer see. Export the others again." in page
    assert ("1 run" in page, "alert-1" in page, "dispute-1" in page) == (True, True, False)
    assert case.second.run_id not in auditor.client.get("/log/").text
    # To anyone else, a pack that cannot be had would give the restricted run away.
    assert third.get(f"jobs/{job.job_id}").refusal == fetch(third, job) == (404, "not_found")
    assert download(colleague, job)


def test_an_export_says_why_it_failed_if_a_run_was_restricted_meanwhile(
    case, reviewer, colleague, auditor
):
    job = ask(auditor, case="FR-1").expect(202)
    reviewer.post(f"runs/{case.second.run_id}/grants", people=["reviewer-2"]).expect(200, 201)

    cast.do_jobs()

    assert "may no longer see" in auditor.get(f"jobs/{job.job_id}").expect(200).error


def test_a_job_fails_if_its_exporter_lost_the_right_meanwhile(run, revealer):
    job = ask(revealer, run, **REVEALED).expect(202)
    assert (job.download_url, fetch(revealer, job)) == (None, (409, "job_unfinished"))

    take_role(revealer, "reveal")
    cast.do_jobs()

    assert "reveal role" in revealer.get(f"jobs/{job.job_id}").error
    assert "evidence.exported" not in revealer.events(run)


def test_a_job_that_fails_because_its_tenant_was_suspended_says_so(run, tenant, auditor):
    job = ask(auditor, run).expect(202)
    Tenant.objects.update(suspended_at=timezone.now())

    cast.do_jobs()

    assert "Retail banking is suspended" in Job.objects.get(id=job.job_id).error


@pytest.mark.parametrize(
    ("limit", "value"), [("MAX_PACK_RUNS", 1), ("MAX_PACK_ENTRIES", 3), ("MAX_PACK_BYTES", 15)]
)
def test_a_request_past_a_limit_is_refused_at_once(case, revealer, settings, limit, value):
    setattr(settings, limit, value)

    refused = ask(revealer, case="FR-1", **REVEALED)

    assert (*refused.refusal, refused.limit) == (413, "too_large", value)
    assert not Job.objects.exists()


def test_a_pack_is_kept_encrypted_until_it_expires(run, auditor, settings):
    job = export(auditor, run, reason="A complaint")
    remove_old_packs()
    assert b"report.html" in download(auditor, job)
    assert b"report.html" not in bytes(PackChunk.objects.get().encrypted_content)

    with time_machine.travel(timezone.now() + timedelta(days=settings.PACK_DAYS, seconds=1)):
        auditor.client.force_login(auditor.row)
        assert fetch(auditor, job) == (410, "expired")
        remove_old_packs()
        assert "This pack has expired" in auditor.client.get(job.url).text
        assert "evidence.expired" in auditor.events(run)

    assert not any(stored().get())
    assert not PackChunk.objects.exists()
    assert "records.tasks.remove_old_packs" in settings.CELERY_BEAT_SCHEDULE
    assert not damage()


def test_erasing_a_run_destroys_every_pack_that_holds_it(case, auditor):
    alone, with_another = export(auditor, case.first), export(auditor, case="FR-1", reason="Why")
    unrelated = export(auditor, case.other)
    unfinished = ask(auditor, customer="C-1").expect(202)

    erase(case.first)
    cast.do_jobs()

    assert {fetch(auditor, job) for job in (alone, with_another, unfinished)} == {(410, "erased")}
    assert "was erased" in auditor.get(f"jobs/{unfinished.job_id}").error
    assert not any(map(any, stored().exclude(job=unrelated.job_id)))
    assert download(auditor, unrelated)
    assert not damage()


def test_a_second_worker_leaves_an_export_to_the_one_that_has_it(run, auditor, monkeypatch):
    job, begun = Job.objects.get(id=ask(auditor, run).job_id), []

    def in_another_worker():
        with closing(connection):
            pack_job.do_export_job(job)

    def export_slowly(job):
        begun.append(job)
        if len(begun) == 1:
            with ThreadPoolExecutor(1) as pool:
                pool.submit(in_another_worker).result()

    monkeypatch.setattr(pack_job, "_export", export_slowly)
    pack_job.do_export_job(job)

    assert begun == [job]


def test_no_pack_is_made_that_lists_more_files_than_its_verifier_reads(run, revealer, monkeypatch):
    monkeypatch.setattr(pack_limits, "MOST_FILES", 1)

    assert (
        "1 files in one pack. You can export it masked" in export(revealer, run, **REVEALED).error
    )
    assert download(revealer, export(revealer, run))


def test_a_refusal_advises_only_what_can_be_done(case, revealer, settings, monkeypatch):
    settings.MAX_PACK_BYTES = 15

    assert "fewer runs" in ask(revealer, case="FR-1", **REVEALED).detail
    assert ask(revealer, case.first, **REVEALED).detail.endswith(
        "You can export it masked, which leaves out the exact content, "
        "or ask an operator to raise WAYPOST_MAX_PACK_BYTES."
    )
    assert "You can ask an operator to raise" in export(revealer, case.first).error
    monkeypatch.setattr(pack_limits, "MOST_BYTES", 15)
    assert "You can print the run" in export(revealer, case.first).error
