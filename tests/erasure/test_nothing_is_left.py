from datetime import date

import pytest
from django.utils import timezone

from audit.models import Stream
from checkpoints.models import Hold, RememberedAnswer, Run, Tombstone
from checkpoints.oversight.services import draw_sample, mark_run
from checkpoints.runs.storage import states
from records.erasing.runs import DESTROYED
from tests import cast
from tests.erasure.steps import (
    MARKER,
    ask_for,
    ask_for_run,
    carry_out,
    hold,
    hold_all,
    places_of,
    release,
)
from tests.records.story import damage, seal

CUSTOMER = f"C-{MARKER}"


@pytest.fixture
def planted(tenant, agent, reviewer, colleague):
    """A customer whose runs have the marker in all that anyone can write."""
    tags = {"customer": CUSTOMER, "case": f"FR-{MARKER}", MARKER: MARKER}
    run = agent.start(f"alert-{MARKER}", f"u-{MARKER}", input={"note": MARKER}, tags=tags)
    plan = [{"step": MARKER, "status": "active"}]
    once = {"Idempotency-Key": "save-1"}
    saved = agent.save(run, [MARKER], label=MARKER, tags={"rule": "R-7"}, plan=plan, headers=once)
    agent.save(run, 1, plan=[{"step": 1, MARKER: 1}], **{MARKER: 1}).expect(400)
    claim = agent.claim(run, f"pay-{MARKER}", summary=MARKER, to=MARKER).expect(202)
    reviewer.decide(claim.review, "edit", params={"to": MARKER * 2}, reason=MARKER).expect(201)
    agent.report(agent.claim(run, f"pay-{MARKER}", to=MARKER).expect(201), result=MARKER)
    reviewer.post(f"runs/{run.run_id}/notes", text=MARKER).expect(201)
    agent.fork(saved.expect(201), f"fork-{MARKER}").expect(201)
    days = {"first_day": date(2020, 1, 1), "last_day": timezone.localdate()}
    sample = draw_sample(tenant, actor=reviewer.row, size=1, **days)
    mark_run(sample.drawn.get(), actor=reviewer.row, passed=True, reason=MARKER)
    bulk = reviewer.post(
        "tenants/retail/bulk-jobs",
        operation="rollback",
        rule="R-7",
        previewed_at=timezone.now().isoformat(),
        reason="A bad rule",
    ).expect(202)
    rollback = reviewer.roll_back(run, to=1, acknowledge=[claim], reason=MARKER).expect(202)
    cast.do_jobs()

    task = {"framework_id": MARKER, "task_id": "t", "task_path": ""}
    writes = [task | {"values": [[0, "c", ["null", ""]]]}]
    thread = {"user_id": run.user_id, "run": f"thread-{MARKER}", "tags": {"customer": CUSTOMER}}
    agent.post("langgraph/steps", **thread, state={}, framework_id=MARKER, writes=writes).expect(
        201
    )

    reviewer.post(f"runs/{run.run_id}/exports", reason=MARKER).expect(202)
    cast.do_jobs()
    held = hold(reviewer, run, MARKER)
    for each in (held, *(hold_all(reviewer, s, tags[s], MARKER) for s in ("case", "customer"))):
        release(reviewer, each, MARKER).expect(200)
    withdrawn = ask_for(reviewer, "customer", CUSTOMER, MARKER).expect(202)
    reviewer.client.post(f"/jobs/{withdrawn.job_id}/", {"answer": "cancel", "reason": MARKER})
    ask_for_run(reviewer, run, MARKER).expect(202)
    reviewer.client.get("/runs/", {"q": CUSTOMER})
    seal()
    run.paths = [
        f"runs/{run.run_id}",
        f"checkpoints/{saved.checkpoint_id}",
        f"actions/{claim.action_id}",
        f"reviews/{claim.review.review_id}",
    ]
    run.peoples_paths = [f"jobs/{rollback.job_id}", f"holds/{held.hold_id}"]
    run.bulk, run.sample = bulk, sample
    run.repeat = lambda: agent.save(
        run, [MARKER], label=MARKER, tags={"rule": "R-7"}, plan=plan, headers=once
    )
    return run


@pytest.fixture
def erased(planted, reviewer, colleague):
    planted.job = ask_for(reviewer, "customer", CUSTOMER.upper(), MARKER)
    carry_out(colleague, planted.job)
    return planted


def test_a_marker_is_in_no_table_and_in_nothing_that_can_be_decrypted(planted, reviewer, colleague):
    assert {
        "Run.name",
        "SearchTerm.term",
        "Hold.reason",
        "Pack.reason",
        "Job.request",
        "hold.placed",
    } <= places_of(MARKER)
    assert damage() == ""

    outcomes = carry_out(colleague, ask_for(reviewer, "customer", CUSTOMER.upper(), MARKER))

    assert list(outcomes.values()) == ["erased"] * 3
    assert places_of(MARKER) == set()
    for model, path in DESTROYED.items():
        assert not model._base_manager.filter(**{f"{path}__isnull": False}).exists()
    assert set(Stream.objects.filter(kind="run").values_list("wrapped_key", flat=True)) == {b""}
    assert not Hold.objects.exists()
    assert not RememberedAnswer.objects.exclude(body_mac=b"").exists()
    assert not states._heads
    seal()
    assert damage() == ""


def test_its_ids_answer_410_to_those_who_could_see_it_and_404_to_others(
    erased, agent, other_agent, auditor, admin, outsider
):
    for path in erased.paths:
        assert agent.get(path).refusal == (410, "erased")
        assert other_agent.get(path).http == 404
    for path in erased.paths + erased.peoples_paths:
        assert auditor.get(path).refusal == (410, "erased")
        assert b"This was erased" in auditor.client.get(f"/{path}/").content
        assert auditor.client.get(f"/{path}/").status_code == 410
        assert [admin.get(path).http, outsider.client.get(f"/{path}/").status_code] == [404, 404]
    assert agent.claim(erased, "refund").http == 410
    assert erased.repeat().refusal == (410, "erased")
    assert places_of(MARKER) == set()

    again = agent.start(erased.name, erased.user_id)
    assert again.run_id != erased.run_id
    assert [each.run_id for each in auditor.get("runs").results] == [again.run_id]


def test_what_pointed_at_it_still_works(erased, reviewer, colleague):
    assert set(carry_out(colleague, erased.bulk).values()) == {"gone"}

    pages = ("/", "/runs/", "/jobs/", "/oversight/", "/oversight/samples/", "/log/")
    of_jobs = (f"/jobs/{job.job_id}/" for job in (erased.bulk, erased.job))
    for path in (*pages, *of_jobs, erased.sample.get_absolute_url()):
        for query in ({}, {"format": "csv"}) if path in ("/log/", "/jobs/") else ({},):
            page = reviewer.client.get(path, query)
            assert page.status_code == 200, path
            assert MARKER not in page.text.lower()
    assert "these same runs" in page.text
    assert "Erased run" in reviewer.client.get("/log/").text
    assert damage() == ""


def test_changing_what_erasure_left_is_damage(run, reviewer, colleague):
    carry_out(colleague, ask_for_run(reviewer, run))
    Run.objects.update(status="finished")
    Tombstone.objects.update(job=None)

    assert "its rows are not as erasure left them" in damage()
    assert "receipt of the erased run" in damage()


def test_a_run_passed_off_as_erased_is_damage(run):
    Run.objects.update(status="erased")
    assert "differs from the log in: status" in damage()
