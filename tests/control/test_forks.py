import pytest

from tests.records.story import damage

pytestmark = pytest.mark.usefixtures("refunds")


def test_a_fork_is_a_ready_run_with_its_own_copy_of_the_state(agent, reviewer, run):
    head = agent.save(run, {"step": 2})
    first = agent.checkpoint(run, 1)

    forked = reviewer.fork(first, "what-if").expect(201)

    assert (forked.ready, forked.forked_from) == (True, first.checkpoint_id)
    fork = agent.start("what-if")
    assert agent.resume(fork).checkpoint.state == {"step": 1}
    other = agent.save(fork, {"step": "2b"})
    assert agent.run(run).head_id == head.checkpoint_id
    diff = reviewer.get(f"checkpoints/{other.checkpoint_id}/diff", base=head.checkpoint_id)
    assert [(change.before, change.after) for change in diff.changes] == [(2, "2b")]


def test_a_fork_of_a_fork_replays_recorded_results_and_nothing_else(agent, reviewer, run):
    agent.report(agent.claim(run, "refund", amount=100), result="receipt 1")
    agent.claim(run, "refund", key="unreported", amount=100).expect(201)
    agent.fork(agent.checkpoint(agent.fork(agent.checkpoint(run, 1), "child"), 1), "grandchild")
    fork = agent.start("grandchild")

    assert agent.claim(fork, "refund", amount=100).expect(200).result == "receipt 1"
    for key, amount in [("refund", 99), ("unreported", 100), ("new", 9000), ("new", 9000)]:
        refused = agent.claim(fork, "refund", key=key, amount=amount)
        assert refused.refusal == (409, "dry_run")

    assert agent.report(refused).refusal == (409, "not_released")
    assert reviewer.events(fork).count("action.dry_run") == 3
    assert reviewer.pending(fork) == []


def test_a_fork_needs_a_free_name(agent, run):
    first = agent.checkpoint(run, 1)

    assert agent.fork(first, run.name).refusal == (409, "run_exists")
    assert agent.fork(first, "default").http == agent.fork(first, "").http == 400


def test_the_agent_cannot_fork_away_from_a_resume_review(agent, run):
    agent.ask(run)

    assert agent.fork(agent.checkpoint(run, 1)).refusal == (409, "review_pending")


def test_a_finished_run_can_be_forked_but_not_by_an_auditor(agent, auditor, other_agent, run):
    first = agent.checkpoint(run, 1)
    agent.finish(run)

    assert [each.fork(first).http for each in (auditor, other_agent, agent)] == [403, 404, 201]


def test_a_fork_of_a_restricted_run_is_restricted(agent, reviewer, colleague, third, run):
    reviewer.post(f"runs/{run.run_id}/grants", people=["reviewer-2"]).expect(200)

    path = f"runs/{agent.fork(agent.checkpoint(run, 1)).run_id}"

    assert (colleague.get(path).http, third.get(path).http) == (200, 404)


def test_a_fork_is_filed_under_every_case_and_customer_of_its_run(agent, reviewer):
    run = agent.start(tags={"case": ["FR-2", "FR-1"], "customer": ["C-1", "C-2"]})
    agent.save(run, {"step": 2}, tags={"case": "FR-3"}).expect(201)

    fork = reviewer.fork(reviewer.checkpoint(run, 2)).expect(201)

    for name, values in {"case": ["FR-1", "FR-2", "FR-3"], "customer": ["C-1", "C-2"]}.items():
        for value in values:
            found = reviewer.get("runs", **{name: value}).expect(200).results
            assert {each.run_id for each in found} == {run.run_id, fork.run_id}
    assert (fork.case, fork.customer) == ("FR-2", "C-1")
    assert damage() == ""
