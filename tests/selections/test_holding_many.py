import pytest

from audit.shared_reasons import ERASED_REASON
from checkpoints.models import Hold
from records.tasks import finish_erasures
from tests.cast import do_jobs
from tests.erasure.steps import MARKER, ask_for, carry_out, places_of
from tests.pages.filling import words
from tests.records.story import damage
from tests.selections.steps import outcomes, previewed, restrict, send

REASON = f"Complaint by {MARKER}"


@pytest.fixture
def runs(agent):
    return [agent.start(name, user_id=name, tags={"customer": name}) for name in ("A", "B", "C")]


def hold(person, runs):
    body = {"run_ids": [run.run_id for run in runs], "reason": REASON}
    return person.post("tenants/retail/hold-jobs", **body).expect(202)


def held():
    return {each.run.name for each in Hold.objects.in_force()}


def test_one_act_holds_the_runs_and_one_releases_them(runs, reviewer, colleague):
    reviewer.post(f"runs/{runs[0].run_id}/holds", reason="Another matter").expect(201)
    address = previewed(reviewer, "hold", *runs[:2])
    assert reviewer.client.post(address, {"reason": " "}).status_code == 400

    job = send(reviewer, address)

    assert held() == {"A", "B"}
    assert ask_for(reviewer, "customer", "B").refusal == (409, "on_hold")
    listed = words(reviewer.client.get("/holds/"))
    assert (listed.count("Complaint 17"), "On 2 runs" in listed) == (1, True)
    assert "2 holds are in force" in words(colleague.client.get(job))

    release = colleague.client.post(f"{job}release/", {"reason": "Settled"}).url
    do_jobs()

    assert held() == {"A"}
    assert list(outcomes(colleague, release).values()) == ["released"] * 2
    assert "Settled" in words(reviewer.client.get(release))
    assert colleague.client.post(f"{job}release/", {"reason": "Again"}).status_code == 409
    assert damage() == ""


def test_erasing_one_customer_reaches_both_reasons(runs, reviewer, colleague):
    job = hold(reviewer, runs)
    early = reviewer.post(f"jobs/{job.job_id}/release", reason=REASON)
    assert early.refusal == (409, "job_unfinished")
    do_jobs()
    reviewer.post(f"jobs/{job.job_id}/release", reason=REASON).expect(202)
    do_jobs()
    assert {"Hold.reason", "Hold.release_reason"} <= places_of(MARKER)

    carry_out(colleague, ask_for(reviewer, "customer", "A"))
    finish_erasures()

    assert places_of(MARKER) == set()
    assert {each.reason for each in Hold.objects.all()} == {ERASED_REASON}
    assert damage() == ""


def test_a_hold_on_a_run_that_one_cannot_see_is_neither_placed_nor_released(
    runs, reviewer, colleague, third
):
    job = hold(reviewer, runs)
    restrict(third, runs[0])
    do_jobs()
    assert held() == {"B", "C"}

    restrict(third, runs[1])
    assert "1 hold is in force" in words(reviewer.client.get(f"/jobs/{job.job_id}/"))
    reviewer.post(f"jobs/{job.job_id}/release", reason="Settled").expect(202)
    do_jobs()

    assert held() == {"B"}
