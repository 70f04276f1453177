import pytest

from checkpoints.jobs.services.jobs import run_job
from checkpoints.models import Job
from records.erasing.journal import journal_files
from tenants.models import AgentKey
from tests import cast
from tests.erasure.steps import MARKER, answers, ask_for, ask_for_run, carry_out, places_of
from tests.records.story import damage


def test_nothing_is_erased_before_a_second_reviewer_approves(run, reviewer, colleague, admin):
    job = ask_for_run(reviewer, run).expect(202)
    assert (job.kind, job.status) == ("erasure", "awaiting_approval")
    assert reviewer.approve_job(job).refusal == (403, "four_eyes")
    assert admin.approve_job(job).http == 404
    cast.do_jobs()
    assert answers(reviewer, run) == [200]

    assert carry_out(colleague, job) == {run.run_id: "erased"}


def test_a_fork_goes_with_its_original_and_the_other_forks(agent, run, reviewer, colleague):
    fork, sibling = (agent.fork(agent.checkpoint(run, 1), name) for name in "ab")
    other = agent.start("alert-2")

    carry_out(colleague, ask_for_run(reviewer, fork))

    assert answers(reviewer, run, fork, sibling, other) == [410, 410, 410, 200]


def test_erasing_a_user_covers_the_agent_named_and_its_pinned_keys(
    agent, other_agent, reviewer, colleague
):
    pinned, stranger = (cast.Agent(agent.row, user_id) for user_id in (MARKER, "u-2"))
    ours, theirs = pinned.start(user_id=MARKER), other_agent.start(user_id=MARKER)

    carry_out(colleague, ask_for(reviewer, "user_id", f" {MARKER.upper()} ", agent="fraud-triage"))

    assert answers(reviewer, ours, theirs) == [410, 200]
    assert answers(pinned, ours) + answers(stranger, ours) == [410, 404]
    assert pinned.post("checkpoints", user_id="u-2", state=1).http == 403
    carry_out(colleague, ask_for(reviewer, "user_id", MARKER))
    assert places_of(MARKER) == set()
    assert damage() == ""


def test_a_pin_moved_to_another_user_is_damage_even_after_an_erasure(agent, reviewer, colleague):
    for user_id in ("u-1", "u-2"):
        cast.Agent(agent.row, user_id)
    carry_out(colleague, ask_for(reviewer, "user_id", "u-1"))
    assert damage() == ""

    AgentKey.objects.exclude(user_id="").update(user_id="u-3")

    assert damage().count("differs from the log in: user") == 2


def test_users_who_differ_only_in_case_are_not_confused(agent, reviewer, colleague):
    lower, upper = agent.start(user_id="ab"), agent.start(user_id="AB")
    assert "Type one exactly" in ask_for(reviewer, "user_id", "Ab").expect(400).detail
    carry_out(colleague, ask_for(reviewer, "user_id", "AB"))
    assert answers(reviewer, lower, upper) == [200, 410]


def test_bad_requests_are_refused_with_the_field_named(run, reviewer):
    for field, reply in [
        ("reference", ask_for(reviewer, "user_id", " \u200b")),
        ("reference", ask_for(reviewer, "customer", "a\0")),
        ("reason", ask_for(reviewer, "user_id", "u-17", " ")),
        ("agent", ask_for(reviewer, "user_id", "u-17", agent="")),
        ("agent", ask_for(reviewer, "user_id", "u-17", agent="nobody")),
        ("scope", ask_for(reviewer, "model", "M-1")),
    ]:
        assert list(reply.expect(400).errors) == [field]


def test_a_run_started_after_the_preview_is_left_out_and_flagged(agent, reviewer, colleague):
    first = agent.start(tags={"customer": "C-1"})
    seen = reviewer.post("tenants/retail/erasures/previews", scope="customer", reference="c-1")
    assert [each.run_id for each in seen.runs] == [first.run_id]
    later = agent.start("alert-2", tags={"customer": "C-1"})

    carry_out(colleague, ask_for(reviewer, "customer", "C-1", previewed_at=seen.previewed_at))

    assert answers(reviewer, first, later) == [410, 200]
    assert "run.left_out" in reviewer.events(later)
    assert damage() == ""


@pytest.fixture
def secret(tenant, agent, colleague, auditor):
    """A run of C-1 that `reviewer` cannot see."""
    run = agent.start("sar-1", tags={"customer": "C-1"})
    colleague.post(f"runs/{run.run_id}/grants", people=["auditor-1"]).expect(200, 201)
    return run


def test_a_restricted_run_is_neither_given_away_nor_passed_over_in_silence(
    secret, reviewer, colleague
):
    def seen_by_the_asker(customer):
        job = ask_for(reviewer, "customer", customer)
        assert carry_out(colleague, job) == {}
        receipt = reviewer.client.get(f"/jobs/{job.job_id}/").text
        assert "restricted runs that reviewer-1 could not see" in receipt
        return reviewer.get(f"jobs/{job.job_id}").progress, receipt.count("<")

    assert seen_by_the_asker("C-1") == seen_by_the_asker("C-nobody")

    for path in ("/erasures/", "/log/"):
        assert "sar-1" not in reviewer.client.get(path).text
        assert "sar-1" in colleague.client.get(path).text
    assert "run.left_out" not in reviewer.client.get("/log/").text
    assert "This run was not erased" in colleague.client.get(f"/runs/{secret.run_id}/").text


def test_an_erased_restricted_run_stays_unknown_without_a_grant(
    tenant, secret, reviewer, colleague, auditor
):
    third = cast.Person(tenant, "reviewer-3", "reviewer")
    colleague.post(f"runs/{secret.run_id}/grants", people=["reviewer-3"]).expect(200, 201)
    job = ask_for(colleague, "customer", "C-1")
    assert reviewer.approve_job(job).http == 404
    assert colleague.approve_job(job).refusal == (403, "four_eyes")
    assert "You asked for this job" in colleague.client.get("/log/").text
    assert "You asked for this job" not in reviewer.client.get("/log/").text

    carry_out(third, job)

    assert answers(auditor, secret) + answers(reviewer, secret) == [410, 404]
    for path in ("/erasures/", "/log/"):
        assert secret.run_id[:8] in auditor.client.get(path).text
        assert secret.run_id[:8] not in reviewer.client.get(path).text
    log = reviewer.client.get("/log/", {"format": "csv"}).text
    assert not any(word in log for word in ("Erase runs", "(erased)", "stream.erased"))


def test_a_run_restricted_after_the_request_is_kept(run, reviewer, colleague, auditor):
    job = ask_for_run(reviewer, run)
    colleague.post(f"runs/{run.run_id}/grants", people=["auditor-1"]).expect(200, 201)
    assert carry_out(colleague, job) == {run.run_id: "restricted"}
    assert answers(colleague, run) == [200]


def test_the_job_is_not_done_until_the_journal_is_written(
    tenant, run, reviewer, colleague, settings
):
    in_the_way = settings.SEALS_DIR / str(tenant.log_id) / "erased"
    in_the_way.parent.mkdir(parents=True, exist_ok=True)
    in_the_way.touch()
    job = ask_for_run(reviewer, run)
    colleague.approve_job(job).expect(200)

    run_job(job.job_id)
    assert Job.objects.get().status == "running"

    in_the_way.unlink()
    run_job(job.job_id)
    assert Job.objects.get().status == "done"
    assert run.run_id in journal_files(tenant.log)[0].read_text()
    assert damage() == ""
