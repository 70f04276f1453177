from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from audit.actors import COMMAND_LINE
from audit.seals.sealing import start_origin
from records.erasing.journal import journal_files
from records.models import Retention
from records.services import retention
from records.tasks import apply_retention
from tests.cast import do_jobs
from tests.control.restrictions import restrict
from tests.erasure.steps import answers, ask_for_run, carry_out, hold, hold_all, release
from tests.pages.forms import FormPage
from tests.records.story import damage

PATH = "tenants/retail/retention"


def ago(days):
    return time_machine.travel(timezone.now() - timedelta(days=days))


@pytest.fixture
def retain(admin, reviewer):
    def retain(days, **more):
        reviewer.approve_job(admin.put(PATH, days=days, **more).expect(202)).expect(200)
        do_jobs()
        apply_retention()

    return retain


def test_nothing_is_removed_by_default_or_before_a_second_person_approves(agent, admin):
    with ago(5000):
        run = agent.start()
    job = admin.put(PATH, days=30).expect(202)
    assert admin.approve_job(job).refusal == (403, "four_eyes")
    do_jobs()

    apply_retention()

    assert answers(agent, run) == [200]
    assert (admin.get(PATH).version, admin.get(PATH).days) == (0, None)


def test_runs_that_piled_up_are_removed_except_those_on_hold(tenant, agent, reviewer, retain):
    with ago(800):
        old, held = agent.start("old"), agent.start("held")
        filed = agent.start("filed", tags={"case": "FR-1"})
        agent.claim(old, "refund").expect(202)
    with ago(364):
        young = agent.start("young")
    placed = hold(reviewer, held)
    hold_all(reviewer, "case", "fr-1")

    retain(365)

    assert answers(reviewer, old, held, filed, young) == [410, 200, 200, 200]
    assert old.run_id in journal_files(tenant.log)[0].read_text()
    assert old.run_id in reviewer.client.get("/erasures/").text
    release(reviewer, placed).expect(200)
    apply_retention()
    assert answers(reviewer, held, filed) == [410, 200]
    assert damage() == ""


def test_the_period_counts_from_the_last_change_to_a_run_or_its_forks(agent, reviewer, retain):
    with ago(800):
        read, saved, noted, forked = (agent.start(name) for name in "abcd")
        fork = agent.fork(agent.checkpoint(forked, 1))
    reviewer.run(read)
    agent.save(saved, 2).expect(201)
    reviewer.post(f"runs/{noted.run_id}/notes", text="Reopened").expect(201)
    agent.resume(fork).expect(200)

    retain(30)

    assert answers(reviewer, read, saved, noted, forked, fork) == [410, 200, 200, 200, 200]


@pytest.mark.parametrize(
    ("days", "theirs", "left"), [(30, None, [410, 200]), (None, 30, [200, 410])]
)
def test_an_agent_can_have_a_period_of_its_own(
    days, theirs, left, agent, other_agent, admin, retain
):
    with ago(100):
        runs = agent.start(), other_agent.start()
    retain(days, overrides={"dispute-resolver": theirs})
    assert answers(agent, runs[0]) + answers(other_agent, runs[1]) == left
    assert admin.get(PATH).overrides == {"dispute-resolver": theirs}


def test_the_preview_counts_what_would_go_and_leaves_restricted_runs_out(
    agent, admin, reviewer, colleague, retain
):
    with ago(100):
        done, stuck, held, secret = (agent.start(name) for name in "abcd")
        agent.finish(done).expect(200)
        reviewer.post(f"runs/{secret.run_id}/grants", people=["reviewer-2"]).expect(200, 201)
    hold(reviewer, held)

    [effect] = admin.post(f"{PATH}/previews", days=30).expect(200).agents

    assert effect == {"agent": "fraud-triage", "days": 30, "removed": 2, "unfinished": 1, "held": 1}
    retain(30)
    assert answers(reviewer, done, stuck, held, secret) == [410, 410, 200, 200]


@pytest.fixture
def restricted(agent, reviewer, colleague):
    with ago(100):
        run = agent.start("secret")
        fork = agent.fork(agent.checkpoint(run, 1))
        reviewer.post(f"runs/{run.run_id}/grants", people=["reviewer-2"]).expect(200, 201)
    return run, fork


def test_a_restricted_run_that_is_due_waits_for_its_readers(
    restricted, reviewer, colleague, auditor, retain
):
    run, fork = restricted
    retain(30)
    apply_retention()

    assert answers(reviewer, run, fork) == [200, 200]
    assert reviewer.events(run).count("run.left_out") == 1
    assert "This run is past its retention" in reviewer.client.get(f"/runs/{run.run_id}/").text
    assert colleague.client.get("/erasures/").text.count("It is past its retention") == 2
    assert "Left out" not in auditor.client.get("/erasures/").text
    assert damage() == ""

    carry_out(colleague, ask_for_run(reviewer, run))
    assert answers(reviewer, run, fork) == [410, 410]
    assert damage() == ""


@pytest.mark.parametrize("change", ["activity", "period"])
def test_a_restricted_run_stops_waiting_when_it_is_no_longer_due(
    restricted, reviewer, retain, change
):
    run, _ = restricted
    retain(30)
    assert "past its retention" in reviewer.client.get("/erasures/").text

    if change == "period":
        retain(3000)
    else:
        reviewer.post(f"runs/{run.run_id}/notes", text="Reopened").expect(201)

    assert "past its retention" not in reviewer.client.get("/erasures/").text
    assert "This run is past" not in reviewer.client.get(f"/runs/{run.run_id}/").text


def test_a_retention_that_a_recovery_put_in_force_waits_for_readers_too(
    tenant, restricted, reviewer
):
    Retention.objects.create(tenant=tenant, version=1, days=30, job=None)

    apply_retention()
    apply_retention()

    assert reviewer.events(restricted[0]).count("run.left_out") == 1
    assert "It is past its retention" in reviewer.client.get("/erasures/").text


def test_restricted_runs_do_not_crowd_out_a_batch(restricted, agent, reviewer, retain, monkeypatch):
    retain(30)
    monkeypatch.setattr(retention, "FAMILIES_PER_TASK", 1)
    with ago(50):
        runs = [agent.start(f"run-{n}") for n in range(3)]

    for _ in runs:
        apply_retention()

    assert answers(reviewer, *runs) == [410] * 3


def test_after_a_recovery_retention_waits_for_lost_holds_to_be_placed_again(tenant, agent, retain):
    with ago(100):
        run = agent.start()
    start_origin(tenant.log, actor=COMMAND_LINE)

    retain(30)
    assert answers(agent, run) == [200]

    with ago(-7):
        apply_retention()
    assert answers(agent, run) == [410]


def test_held_runs_do_not_crowd_out_a_batch(tenant, agent, reviewer, retain, monkeypatch):
    retain(30)
    monkeypatch.setattr(retention, "FAMILIES_PER_TASK", 2)
    with ago(100):
        runs = [agent.start(f"run-{n}", tags={"case": f"FR-{n // 3}"}) for n in range(6)]
    hold_all(reviewer, "case", "FR-0")

    assert [retention.remove_what_is_due(tenant) for _ in range(2)] == [True, False]
    assert answers(reviewer, *runs) == [200] * 3 + [410] * 3


def test_a_period_that_is_no_number_of_days_is_refused(agent, admin):
    for days in (0, -1, 1.5, "30", True, 10**40, 36_501):
        assert list(admin.put(PATH, days=days).expect(400).errors) == ["days"]
    for overrides in ([], {"nobody": 5}, {"fraud-triage": 0}):
        assert list(admin.put(PATH, days=5, overrides=overrides).expect(400).errors) == [
            "overrides"
        ]
    assert admin.put(PATH).http == 400


def test_a_period_shortened_in_the_database_is_damage(retain):
    retain(365)
    Retention.objects.update(days=1)
    assert "differs from the log in: days" in damage()


def test_a_lift_says_that_a_run_is_past_its_period_and_starts_that_again(
    agent, reviewer, colleague, retain
):
    with ago(100):
        old = agent.start("old")
        restrict(reviewer, old, "reviewer-2")
    recent = agent.start("recent")
    restrict(reviewer, recent, "reviewer-2")
    retain(30)
    warning = "past its retention of 30 days. A lift starts that period again"

    assert warning not in FormPage(reviewer, f"/runs/{recent.run_id}/lift/").words
    assert warning in FormPage(reviewer, f"/runs/{old.run_id}/lift/").words
    job = reviewer.post(f"runs/{old.run_id}/lifts", reason="A slip").expect(202)
    approval = FormPage(colleague, f"/jobs/{job.job_id}/")
    assert warning in approval.words
    approval.press("Approve")
    do_jobs()

    for days, left in [(29, [200, 200]), (31, [410, 200])]:
        with ago(-days):
            apply_retention()
        assert answers(agent, old, recent) == left
