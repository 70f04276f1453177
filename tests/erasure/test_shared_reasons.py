"""One reason, given for the runs of two customers, names the one who is then erased."""

from datetime import timedelta

import pytest
import time_machine
from django.db import transaction
from django.utils import timezone

from audit.shared_reasons import ERASED_REASON
from records.services.erasure_replay import replay_journal
from records.tasks import apply_retention, finish_erasures
from tests.cast import Person, do_jobs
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
from tests.records.story import damage

REASON = f"Complaint by {MARKER}"


@pytest.fixture
def runs(agent):
    started = []
    for customer in ("C-1", "C-2"):
        run = agent.start(customer, user_id=customer, tags={"customer": customer, "case": "FR-1"})
        agent.save(run, 2, tags={"version": "2"}).expect(201)
        started.append(run)
    return started


def ask_for_bulk(reviewer, operation):
    body = {"operation": operation, "version": "2"}
    at = reviewer.post("tenants/retail/bulk-jobs/previews", **body).expect(200).previewed_at
    return reviewer.post("tenants/retail/bulk-jobs", previewed_at=at, reason=REASON, **body)


@pytest.fixture(params=["masked pack", "revealed pack", "stop", "rollback"])
def job(request, tenant, runs, reviewer, colleague):
    if "pack" not in request.param:
        carry_out(colleague, job := ask_for_bulk(reviewer, request.param))
        return job
    body = {"case": "FR-1", "reason": REASON, "reveal": "revealed" in request.param}
    exporter = Person(tenant, "exporter-1", "reviewer", "reveal")
    job = exporter.post("tenants/retail/exports", **body).expect(202)
    do_jobs()
    assert exporter.client.get(f"/api/v1/jobs/{job.job_id}/pack").status_code == 200
    return job


@pytest.fixture
def erase_first(reviewer, colleague):
    return lambda: carry_out(colleague, ask_for(reviewer, "customer", "C-1"))


def log_of(run, person):
    return person.client.get(f"/log/?run={run.run_id}").text


def test_the_reason_goes_from_everywhere_with_the_first_customer(job, runs, auditor, erase_first):
    assert REASON in log_of(runs[1], auditor)
    assert damage() == ""

    erase_first()

    assert places_of(MARKER) == set()
    assert ERASED_REASON in log_of(runs[1], auditor)
    assert answers(auditor, *runs) == [410, 200]
    assert auditor.client.get(f"/jobs/{job.job_id}/").status_code == 200
    assert damage() == ""


def test_a_recovery_erases_the_reason_again(job, runs, auditor, erase_first):
    with transaction.atomic():
        erase_first()
        transaction.set_rollback(True)
    assert REASON in log_of(runs[1], auditor)

    replay_journal()

    assert places_of(MARKER) == set()
    assert auditor.client.get(f"/jobs/{job.job_id}/").status_code == 200


def test_a_hold_on_another_of_its_runs_keeps_the_reason(job, runs, reviewer, erase_first):
    held = hold(reviewer, runs[1])
    erase_first()
    assert REASON in log_of(runs[1], reviewer)

    release(reviewer, held).expect(200)
    finish_erasures()

    assert places_of(MARKER) == set()


def test_under_retention_the_reason_goes_with_the_last_run(job, runs, admin, reviewer):
    reviewer.approve_job(admin.put("tenants/retail/retention", days=30).expect(202)).expect(200)
    do_jobs()
    held = hold(reviewer, runs[1])
    later = timezone.now() + timedelta(days=31)
    with time_machine.travel(later):
        apply_retention()
    release(reviewer, held).expect(200)
    finish_erasures()
    assert answers(reviewer, *runs) == [410, 200]
    assert REASON in log_of(runs[1], reviewer)

    with time_machine.travel(later):
        apply_retention()

    assert places_of(MARKER) == set()
    assert damage() == ""


def test_a_job_that_still_awaits_approval_goes_on_without_its_reason(
    runs, reviewer, colleague, erase_first
):
    job = ask_for_bulk(reviewer, "rollback")
    erase_first()

    assert sorted(carry_out(colleague, job).values()) == ["gone", "rolled_back"]
    assert places_of(MARKER) == set()
    assert damage() == ""


def test_a_pack_that_quotes_the_reason_goes_with_it(runs, reviewer, colleague, erase_first):
    def export():
        job = reviewer.post(f"runs/{runs[1].run_id}/exports").expect(202)
        do_jobs()
        return f"/api/v1/jobs/{job.job_id}/pack"

    before = export()
    carry_out(colleague, ask_for_bulk(reviewer, "stop"))
    after = export()

    erase_first()

    packs = (before, after, export())
    assert [reviewer.client.get(pack).status_code for pack in packs] == [200, 410, 200]


def test_a_released_hold_on_their_case_goes_with_the_first_customer(runs, reviewer, erase_first):
    release(reviewer, hold_all(reviewer, "case", "FR-1", reason=REASON), reason=REASON).expect(200)

    erase_first()

    assert places_of(MARKER) == set()
    assert damage() == ""
