"""An officer's rollback, and an agent's restore and fork."""

from types import SimpleNamespace

import pytest
from langchain_core.tools import tool

from tests.frameworks.graphs.building import CASE, DeltaLog, Log, chain, says, start
from tests.frameworks.graphs.chatting import Chat, calls
from waypost_client import Invalid, RolledBack
from waypost_client.langgraph import ask, gated, work


@pytest.fixture
def bank(officers):
    bank = SimpleNamespace(paid=[], drafts=0)

    @gated
    def free_pay():
        bank.paid.append(1)
        return f"receipt {len(bank.paid)}"

    def draft(_):
        bank.drafts += 1
        return {"log": [f"draft {bank.drafts}"]}

    inner = chain(None, pay=lambda _: {"log": [free_pay()]})
    bank.nodes = {"pull": says("pull"), "draft": draft, "act": lambda _: inner.invoke({"log": []})}
    return bank


@pytest.mark.parametrize("state", [Log, DeltaLog])
def test_a_rollback_runs_on_from_that_step_and_does_not_pay_again(
    saver, desk, officers, bank, state
):
    graph = chain(saver, state, **bank.nodes)
    start(graph)
    undone, _, target, *_ = saver.list({"configurable": {"thread_id": "case", "checkpoint_ns": ""}})
    assert target.pending_writes

    officers.decide(officers.roll_back(desk.run, desk.checkpoint("pull")["seq"]), "approve")

    head = saver.get_tuple(CASE)
    assert head.checkpoint["id"] > undone.checkpoint["id"]
    assert (head.pending_writes, head.parent_config) == ([], target.parent_config)
    with pytest.raises(RolledBack):
        graph.get_state(undone.config)
    assert work(graph, once=True)[0].result == {"log": ["pull", "draft 2", "receipt 1"]}
    assert bank.paid == [1]
    assert "draft 1" not in str([each.values for each in graph.get_state_history(CASE)])
    with pytest.raises(RolledBack):
        saver.put(undone.config, undone.checkpoint | {"id": "late"}, undone.metadata, {})


@pytest.mark.parametrize("kind", ["create_agent", "middleware", "async by hand", "subgraph"])
@pytest.mark.parametrize("way", ["rollback", "time travel"])
def test_an_action_that_the_model_reaches_again_by_another_path_runs_once(
    saver, desk, officers, tools, paid, kind, way
):
    look_up, refund = ("look_up", {}), ("free_refund", {"amount": 240})
    unclaimed = [tool("look_up", description="Find the charge.")(lambda: "240 EUR")]
    chat = Chat(kind, saver, tools, calls(look_up), calls(refund), unclaimed=unclaimed)
    chat.say("Refund me")
    chat.model.turns += [calls(look_up), calls(look_up), calls(refund)]

    if way == "rollback":
        officers.decide(officers.roll_back(desk.run, desk.checkpoint("Started")["seq"]), "approve")
        chat.work()
    else:
        chat.invoke(None, list(chat.graph.get_state_history(CASE))[-2].config)

    assert [each.text for each in chat.messages[2::2]] == ["240 EUR", "240 EUR", "Receipt 1"]
    assert (paid, len(desk.actions())) == ([240], 1)


def test_time_travel_voids_the_review_that_it_leaves(saver, desk):
    pay = gated(name="pay")(lambda: None)
    wanted = [False, True]
    graph = chain(saver, first=says("first"), pay=lambda _: pay() if wanted.pop() else None)
    start(graph)
    [review] = desk.pending()

    graph.invoke(None, list(graph.get_state_history(CASE))[1].config)

    assert (desk.pending(), desk.run.ready) == ([], False)
    assert "went back to an earlier state" in desk.person.get(review.url).text


def test_the_log_verifies_after_a_rollback_a_fork_and_a_deletion(
    shared_server, saver, desk, officers, bank
):
    graph = chain(saver, **bank.nodes)
    start(graph)
    target = desk.checkpoint("pull")
    officers.decide(officers.roll_back(desk.run, target["seq"]), "approve")
    desk.waypost.fork(target["checkpoint_id"], "what-if")
    assert len(work(graph, once=True)) == 2
    saver.prune(["case"])
    saver.delete_thread("what-if")

    verified = shared_server.run("verify_log", "--tenant", "graphs", check=False)

    assert verified.returncode == 0, verified.stdout + verified.stderr


@pytest.mark.parametrize("where", ["configurable", "metadata"])
def test_a_bulk_rollback_by_the_version_in_a_graphs_config_goes_back_to_its_input(
    saver, desk, person, officers, bank, user, where
):
    graph = chain(saver, **bank.nodes)
    start(graph, CASE | {where: CASE.get(where, {}) | {"version": user}})

    body = {"operation": "rollback", "version": user}
    [row] = person.post("/api/v1/tenants/graphs/bulk-jobs/previews", json=body).json()["runs"]

    first = desk.checkpoint("Input received")
    assert (row["target_id"], len(row["stay_done"])) == (first["checkpoint_id"], 1)
    officers.decide(officers.roll_back(desk.run, first["seq"]), "approve")
    assert work(graph, once=True)[0].result == {"log": ["pull", "draft 2", "receipt 1"]}


def test_an_answer_is_not_reused_after_a_rollback(saver, desk, officers):
    graph = chain(saver, pull=says("pull"), ask=lambda _: {"log": [ask("Which account?")]})
    start(graph)
    officers.decide(desk.pending()[0], "respond", answer="Savings")
    assert work(graph, once=True)[0].result == {"log": ["pull", "Savings"]}

    officers.decide(officers.roll_back(desk.run, desk.checkpoint("pull")["seq"]), "approve")
    assert work(graph, once=True)[0].status == "waiting"
    officers.decide(desk.pending()[0], "respond", answer="Current")

    assert work(graph, once=True)[0].result == {"log": ["pull", "Current"]}


def test_the_agent_restores_a_step(saver, desk, bank, user):
    graph = chain(saver, **bank.nodes)
    start(graph)

    desk.waypost.restore(user, desk.checkpoint("pull")["checkpoint_id"])

    assert graph.invoke(None, CASE) == {"log": ["pull", "draft 2", "receipt 1"]}


def test_a_fork_replays_with_its_sources_history_and_results(saver, desk, bank):
    graph = chain(saver, DeltaLog, **bank.nodes)
    start(graph)

    desk.waypost.fork(desk.checkpoint("pull")["checkpoint_id"], "what-if")

    [outcome] = work(graph, once=True)
    assert (outcome.run.name, bank.paid) == ("what-if", [1])
    assert outcome.result == {"log": ["pull", "draft 2", "receipt 1"]}
    assert graph.get_state(CASE).values == {"log": ["pull", "draft 1", "receipt 1"]}


def test_a_step_inside_a_subgraph_is_no_place_to_go_back_to(saver, desk, bank, user):
    start(chain(saver, **bank.nodes))
    inside = desk.checkpoint("act › Started")["checkpoint_id"]
    advice = f"such as checkpoint {desk.checkpoint('draft')['seq']}"

    with pytest.raises(Invalid, match=advice):
        desk.waypost.restore(user, inside)
    with pytest.raises(Invalid, match=advice):
        desk.waypost.fork(inside, "what-if")
    body = {"checkpoint_id": inside, "reason": "Bad data"}
    assert advice in desk.person.post(f"/api/v1/runs/{desk.run.run_id}/rollbacks", json=body).text
