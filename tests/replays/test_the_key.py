"""What a replay's key reaches, and when it ends. `tests/access` tries it on every route."""

import pytest

from audit.models import Entry
from tenants.models import Role, TenantGrant
from tenants.services.networks import save_network
from tests import cast
from tests.erasure.steps import places_of
from tests.replays.steps import refunded, start_replay

pytestmark = pytest.mark.usefixtures("refunds")


@pytest.fixture
def claim(agent):
    return refunded(agent)


@pytest.fixture
def candidate(revealer, claim):
    return start_replay(revealer, claim)


def test_starting_is_logged_as_a_reveal_in_each_source_run(agent, revealer):
    claims = [refunded(agent, name) for name in ("a", "b", "not selected")]

    start_replay(revealer, *claims[:2], reason="Model 5")

    for claim, expected in zip(claims, ([("revealer-1", True)],) * 2 + ([],), strict=True):
        entries = Entry.objects.filter(stream=claim.run.run_id, event="content.revealed")
        assert [(each.actor_name, "reason_in" in each.content) for each in entries] == expected
    assert "Model 5" in revealer.client.get("/log/", {"run": claims[0].run.run_id}).text


def test_the_key_is_given_once_and_stored_nowhere(revealer, claim):
    body = {"action_ids": [claim.action_id], "reason": "Why", "headers": {"Idempotency-Key": "1"}}

    first, again = (revealer.post("tenants/retail/replays", **body).expect(202) for _ in "12")

    assert (again.replay_id, again.key) == (first.replay_id, None)
    assert places_of(first.key.lower()) == set()


def test_the_log_names_the_replay_as_the_actor(candidate):
    case = candidate.decide(100)

    finished = Entry.objects.get(stream=case.fork_run_id, event="run.finished")

    assert str(finished.actor_id) == candidate.replay_id
    assert finished.actor_name == f"Replay {candidate.replay_id[:8]} of fraud-triage"


def test_names_open_no_way_through_the_wall(agent, revealer, candidate, claim):
    [case], other = candidate.cases(), start_replay(revealer, claim)
    fork = {"user_id": case.user_id, "run": case.run}
    source = {"user_id": case.user_id, "run": claim.run.name}
    new = source | {"run": "new"}

    for caller, names in [(agent, fork), (other, fork), (candidate, source), (candidate, new)]:
        caller.post("runs/resume", **names).expect(404)
        caller.post("checkpoints", **names, state=1).expect(404)
        caller.post("langgraph/steps", **names, state={}, framework_id="1").expect(404)
        caller.post("langgraph/deletions", **names).expect(404)
        assert caller.get("checkpoints", **names).results == []
    assert agent.get("runs", ready=True).results == []
    assert [each.run_id for each in candidate.get("runs").results] == [case.fork_run_id]


def test_a_network_shares_nothing_with_a_replay(
    tenant, admin, agent, other_agent, candidate, claim
):
    other_agent.start()
    save_network(
        tenant, None, actor=admin.row, name="all", agents=[agent.row.id, other_agent.row.id]
    )

    assert agent.get("checkpoints", agent="dispute-resolver").results
    assert candidate.get("checkpoints", agent="dispute-resolver").results == []
    shared = other_agent.get("checkpoints", agent="fraud-triage").results
    assert {each.run_id for each in shared} == {claim.run.run_id}


def test_it_works_while_the_agent_is_suspended(reviewer, candidate):
    reviewer.post("tenants/retail/agents/fraud-triage/suspension", reason="Wrong").expect(200)

    assert candidate.decide(100).verdict == "same"


def test_once_every_case_has_run_it_reads_only_verdicts(candidate):
    fork = candidate.take()
    candidate.end(fork, "failed", error="Private words")

    [case] = candidate.cases()

    assert (case.verdict, case.user_id, case.why_not_run) == ("not_run", None, None)
    assert candidate.resume(fork).refusal == (403, "replay_done")
    assert candidate.get("agent").tools == []


def test_it_ends_after_a_week(candidate, revealer, later):
    later(days=6, hours=23)
    candidate.status()

    later(hours=2)

    candidate.get(candidate.path).expect(401)
    revealer.client.force_login(revealer.row)
    assert revealer.get(candidate.path).status == "expired"


@pytest.mark.parametrize("prepare", [True, False])
def test_it_ends_when_the_replay_is_cancelled(revealer, reviewer, claim, prepare):
    candidate = start_replay(revealer, claim, prepare=prepare)

    assert reviewer.post(f"{candidate.path}/cancel").expect(200).status == "cancelled"

    cast.do_jobs()
    candidate.get(candidate.path).expect(401)
    assert reviewer.get(candidate.path).cases == int(prepare)
    assert reviewer.post(f"{candidate.path}/cancel").refusal == (409, "replay_closed")


@pytest.mark.parametrize("role", [Role.REVEAL, Role.REVIEWER])
def test_it_ends_when_its_asker_loses_a_role(candidate, revealer, role):
    TenantGrant.objects.filter(user=revealer.row, permission__codename=role).delete()

    candidate.get(candidate.path).expect(401)


@pytest.mark.parametrize(("colleague_name", "status"), [("revealer-1", 200), ("reviewer-2", 401)])
def test_it_ends_when_a_source_is_restricted_without_its_asker(
    candidate, claim, reviewer, colleague, colleague_name, status
):
    reviewer.post(f"runs/{claim.run.run_id}/grants", people=[colleague_name]).expect(200)

    candidate.get(f"{candidate.path}/cases").expect(status)


def test_an_admin_cannot_turn_it_into_a_key_of_the_agent(admin, agent, candidate):
    own = agent.row.keys.get(for_replay=False)
    page = admin.client.get(f"/admin/agents/{agent.row.id}/").text

    assert str(own.id) in page
    assert candidate.replay_id not in page
    assert admin.client.get(f"/admin/keys/{own.id}/").status_code == 200
    assert admin.client.get(f"/admin/keys/{candidate.replay_id}/").status_code == 404
