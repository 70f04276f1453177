import pytest

from audit.models import Entry
from tests import cast
from tests.administration.steps import connect, logged
from tests.pages.desk import words
from tests.pages.editing import edit
from tests.records.story import damage


@pytest.fixture
def network(admin, agent, other_agent):
    return connect(admin, agent, other_agent)


def reads(caller, run):
    """The answers to every way of reading the run's first checkpoint."""
    statuses = {
        caller.get(f"checkpoints/{run.head_id}{way}").http for way in ("", "/state", "/diff")
    }
    return statuses, len(caller.get("checkpoints", agent="fraud-triage").results)


SHARED, HIDDEN = ({200}, 1), ({404}, 0)


def test_a_peer_takes_a_case_over(network, agent, other_agent, reviewer, tenant):
    first = agent.start(input={"risk": "high"}, tags={"case": "FR-1"})

    [found] = other_agent.get("checkpoints", agent="fraud-triage", user_id="u-17").results
    handed = other_agent.get(f"checkpoints/{found.checkpoint_id}").expect(200)
    other_agent.start("dispute-1", input=handed.state, tags={"case": handed.tags.case})

    assert handed.state == {"risk": "high"}
    case = words(reviewer.client.get(f"/runs/{first.run_id}/case/"))
    assert all(name in case for name in ("fraud-triage", "dispute-resolver", "dispute-1"))
    read = Entry.objects.get(event="checkpoint.read")
    assert (str(read.stream_id), read.actor_name) == (first.run_id, "dispute-resolver")
    assert reads(cast.Agent.create(tenant, "loans"), first) == HIDDEN


def test_a_peer_can_do_nothing_but_read_checkpoints(network, agent, other_agent, run):
    checkpoint, claim = agent.checkpoint(run, 1), agent.claim(run, "refund")
    attempts = [
        other_agent.restore(run, checkpoint),
        other_agent.fork(checkpoint),
        other_agent.claim(run, "refund"),
        other_agent.report(claim),
        other_agent.ask(run),
        other_agent.finish(run),
        other_agent.retry(run),
        other_agent.get(f"runs/{run.run_id}"),
        other_agent.get(f"reviews/{claim.review.review_id}"),
    ]

    assert [attempt.http for attempt in attempts] == [404] * len(attempts)
    assert other_agent.get("checkpoints", user_id=run.user_id).results == []
    assert other_agent.save(run, 2, lease=None).run_id != run.run_id
    assert other_agent.resume(run).run.run_id != run.run_id


def test_a_restricted_run_is_never_shared(network, other_agent, run, reviewer, colleague):
    assert reads(other_agent, run) == SHARED
    reviewer.client.post(f"/runs/{run.run_id}/restrict/", {"people": "reviewer-2"})
    assert reads(other_agent, run) == HIDDEN


def test_a_stopped_run_is_not_shared(network, other_agent, run, reviewer):
    reviewer.stop(run)
    assert reads(other_agent, run) == HIDDEN


def test_a_pinned_key_reads_only_its_users_checkpoints(network, other_agent, run):
    assert reads(cast.Agent(other_agent.row, "u-17"), run) == SHARED
    assert reads(cast.Agent(other_agent.row, "u-18"), run) == HIDDEN


def test_a_peers_peer_is_no_peer(network, admin, other_agent, run, tenant):
    third = cast.Agent.create(tenant, "loans")
    connect(admin, other_agent, third, name="Lending")
    assert reads(third, run) == HIDDEN


def test_leaving_holds_at_once(network, admin, agent, other_agent, run):
    edit(admin.client, network, {"name": "Cards", "agents": [agent.row.id]})

    assert reads(other_agent, run) == HIDDEN
    assert logged("network.changed") == [
        "admin-1 changed the network Cards (dispute-resolver, fraud-triage) to Cards (fraud-triage)"
    ]
    admin.client.post(network, {"do": "delete"})
    assert damage() == ""


def test_a_network_ends_at_the_tenants_wall(outsider, agent, other_tenant):
    form = {"name": "Ours", "agents": [agent.row.id]}
    assert outsider.client.post("/admin/networks/new/", form).status_code == 400
    assert not other_tenant.networks.exists()
