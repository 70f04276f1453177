import pytest

from checkpoints.models import Hold
from tests.cast import do_jobs
from tests.erasure.steps import answers, ask_for, ask_for_run, carry_out, hold, hold_all, release
from tests.records.story import damage


def test_a_hold_blocks_erasure_until_it_is_released_with_a_reason(run, reviewer, colleague):
    held = hold(reviewer, run)
    assert ask_for_run(reviewer, run).refusal == (409, "on_hold")
    assert release(colleague, held, " ").http == 400

    released = release(colleague, held).expect(200)

    assert (released.released_by, released.release_reason) == ("reviewer-2", "Settled")
    assert release(colleague, held).refusal == (409, "hold_released")
    assert carry_out(colleague, ask_for_run(reviewer, run)) == {run.run_id: "erased"}


def test_a_hold_placed_between_the_approval_and_the_job_keeps_everything(run, reviewer, colleague):
    job = ask_for_run(reviewer, run)
    colleague.approve_job(job).expect(200)
    held = hold(reviewer, run)

    do_jobs()

    assert [each.outcome for each in reviewer.get(f"jobs/{job.job_id}/items").results] == ["held"]
    assert reviewer.get(f"checkpoints/{run.head_id}").state == {"step": 1}
    receipt = reviewer.client.get(f"/jobs/{job.job_id}/").text
    assert ("Kept: it was on hold" in receipt, "No hold keeps it now" in receipt) == (True, False)
    release(reviewer, held).expect(200)
    assert "No hold keeps it now" in reviewer.client.get(f"/jobs/{job.job_id}/").text
    assert damage() == ""


def test_a_hold_on_a_fork_keeps_its_whole_family(agent, run, reviewer):
    fork, sibling = (agent.fork(agent.checkpoint(run, 1), name) for name in ("a", "b"))
    reviewer.post(f"runs/{fork.run_id}/references", case="FR-9").expect(200)
    for held in (lambda: hold(reviewer, fork), lambda: hold_all(reviewer, "case", "FR-9")):
        placed = held()
        assert [ask_for_run(reviewer, each).http for each in (run, sibling)] == [409, 409]
        release(reviewer, placed).expect(200)


@pytest.mark.parametrize("scope", ["case", "customer"])
def test_a_hold_on_a_reference_covers_later_runs_in_any_spelling(scope, agent, reviewer, colleague):
    held = hold_all(reviewer, scope, " x-20418\u200b")
    other_scope = {"case": "customer", "customer": "case"}[scope]
    tags = [
        {scope: "X-20418"},
        {scope: ["Y", "Ｘ-20418 "]},
        {scope: "X-2"},
        {other_scope: "X-20418"},
    ]
    runs = [agent.start(f"run-{number}", tags=each) for number, each in enumerate(tags)]

    outcomes = carry_out(colleague, ask_for(reviewer, "user_id", "u-17"))

    assert [outcomes[run.run_id] for run in runs] == ["held", "held", "erased", "erased"]
    assert answers(reviewer, *runs) == [200, 200, 410, 410]
    assert reviewer.get(f"runs/{runs[1].run_id}/holds").results[0].hold_id == held.hold_id


def test_a_hold_in_another_tenant_keeps_nothing_here(agent, reviewer, outsider):
    body = {"scope": "customer", "reference": "C-1", "reason": "Theirs"}
    outsider.post("tenants/wealth/holds", **body).expect(201)
    assert ask_for_run(reviewer, agent.start(tags={"customer": "C-1"})).http == 202


def test_the_hold_of_a_restricted_run_is_as_hidden_as_the_run(run, reviewer, colleague, auditor):
    held = hold(colleague, run)
    colleague.post(f"runs/{run.run_id}/grants", people=["auditor-1"]).expect(200, 201)
    assert reviewer.get("tenants/retail/holds").results == []
    assert release(reviewer, held).http == 404
    assert len(auditor.get("tenants/retail/holds", status="in_force").results) == 1


def test_a_repeated_request_places_one_hold(run, reviewer):
    for _ in range(2):
        reviewer.post(f"runs/{run.run_id}/holds", reason="Once", headers={"Idempotency-Key": "k"})
    assert Hold.objects.count() == 1


def test_a_card_number_is_not_taken_for_a_reference(reviewer):
    body = {"scope": "customer", "reference": "4111 1111 1111 1111", "reason": "Why not"}
    assert "card number" in reviewer.post("tenants/retail/holds", **body).expect(400).detail


def test_a_hold_lifted_in_the_database_is_damage(run, reviewer):
    hold(reviewer, run)
    hold_all(reviewer, "case", "FR-1")
    assert damage() == ""

    Hold.objects.filter(scope="run").delete()
    Hold.objects.update(term=b" other")

    assert "its row is gone" in damage()
    assert "differs from the log in: term" in damage()
