import asyncio
from decimal import Decimal

import pytest
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import entrypoint, task
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, ToolRuntime
from langgraph.types import Command, RetryPolicy, Send, interrupt

from tests.event_loops import run_apart
from tests.frameworks.graphs.building import CASE, Log, chain, says, side_by_side, start
from tests.frameworks.graphs.chatting import Chat, calls
from waypost_client import ActionRejected
from waypost_client.langgraph import aask, ask, awork, gated, idempotency_key, work


@pytest.fixture
def pay(paid):
    @gated(summary="Pay {amount}")
    def pay(amount: Decimal):
        paid.append(amount)
        return f"paid {amount}"

    return pay


@pytest.fixture
def free_pay(paid):
    @gated
    def free_pay(amount):
        paid.append(amount)
        return f"receipt {len(paid)}"

    return free_pay


def test_a_customers_message_does_not_stand_in_for_the_officer(saver, desk, officers, pay, paid):
    graph = chain(saver, pay=lambda _: {"log": [pay(Decimal("10.50"))]})
    [waiting] = start(graph)["__interrupt__"]

    for message in ("approve", {waiting.id: {"status": "go"}}):
        assert "__interrupt__" in graph.invoke(Command(resume=message), CASE)
    assert "__interrupt__" in graph.invoke(None, CASE)
    [review] = desk.pending()
    assert (paid, review.summary, review.url) == ([], "Pay 10.50", waiting.value["url"])
    assert "run.paused" not in desk.events()
    assert desk.head()["pending_writes"]["pay"]["paused_with"] == "The action pay needs approval."

    officers.decide(review, "approve")

    [outcome] = work(graph, once=True)
    assert (outcome.status, outcome.result) == ("finished", {"log": ["paid 10.50"]})
    assert (paid, work(graph, once=True)) == ([Decimal("10.50")], [])


def test_a_step_that_pays_and_then_pauses_pays_once(saver, desk, free_pay, paid):
    graph = chain(saver, step=lambda _: {"log": [free_pay(5), free_pay(5), interrupt("Happy?")]})
    start(graph, durability="async")
    assert (desk.pending(), desk.events().count("run.paused")) == ([], 1)

    assert graph.invoke(Command(resume="yes"), CASE) == {"log": ["receipt 1", "receipt 2", "yes"]}
    assert paid == [5, 5]


def test_a_node_that_is_retried_pays_once(saver, free_pay, paid):
    faults = [ConnectionError()]

    def flaky(_):
        receipt = free_pay(5)
        if faults:
            raise faults.pop()
        return {"log": [receipt]}

    graph = StateGraph(Log).add_edge(START, "flaky")
    graph.add_node(flaky, retry_policy=RetryPolicy(initial_interval=0, jitter=False))

    assert start(graph.compile(checkpointer=saver)) == {"log": ["receipt 1"]}
    assert paid == [5]


def test_each_turn_pays_for_itself_even_after_the_thread_is_deleted(saver, free_pay, paid):
    graph = chain(saver, pay=lambda _: {"log": [free_pay(5)]})
    start(graph)
    start(graph)
    saver.delete_thread("case")

    assert start(graph) == {"log": ["receipt 3"]}


def test_time_travel_does_not_pay_again(saver, free_pay, paid):
    graph = chain(saver, first=says("first"), pay=lambda _: {"log": [free_pay(5)]})
    start(graph)
    before = next(each for each in graph.get_state_history(CASE) if each.next == ("first",))

    assert graph.invoke(None, before.config) == {"log": ["first", "receipt 1"]}
    assert paid == [5]


def test_a_key_of_ones_own_holds_for_the_whole_thread(saver, paid):
    @gated(name="free_refund", key="refund:{order}")
    def refund(order):
        paid.append(idempotency_key())

    graph = chain(saver, refund=lambda _: refund("A-1"))
    start(graph)
    start(graph)

    assert len(paid) == 1
    assert paid[0]


def test_parallel_subgraphs_each_get_their_own_answer(saver, desk, officers, pay, paid):
    def branch(state):
        try:
            return {"log": [f"{state['log'][0]}: {pay(Decimal(10))}"]}
        except ActionRejected as rejection:
            return {"log": [rejection.reason]}

    inner = chain(None, branch=branch)
    graph = StateGraph(Log).add_node("inner", inner)
    graph.add_conditional_edges(START, lambda _: [Send("inner", {"log": [n]}) for n in "ab"])
    graph = graph.compile(checkpointer=saver)
    first, second = (each.value["review_id"] for each in start(graph)["__interrupt__"])
    by_id = {review.review_id: review for review in desk.pending()}
    owner = {
        task.state.values["log"][0]: by_id[task.interrupts[0].value["review_id"]]
        for task in graph.get_state(CASE, subgraphs=True).tasks
    }
    assert first != second

    officers.decide(owner["b"], "edit", params={"amount": 7.5})
    assert [outcome.status for outcome in work(graph, once=True)] == ["waiting"]
    officers.decide(owner["a"], "reject", reason="Too much")

    assert work(graph, once=True)[0].result == {"log": ["a", "Too much", "b", "b: paid 7.5"]}
    assert [type(amount) for amount in paid] == [Decimal]


def test_a_models_parallel_tool_calls_are_told_apart(saver, desk, officers, paid):
    @gated
    @tool(response_format="content_and_artifact")
    async def refund(amount: int, runtime: ToolRuntime, config: RunnableConfig) -> tuple:
        """Refund an amount."""
        paid.append(amount)
        return f"refunded {amount} for {runtime.tool_call_id}", {"receipt": 7}

    wanted = [{"name": "refund", "args": {"amount": n}, "id": f"call-{n}"} for n in (1, 2)]
    model = lambda _: {"messages": [AIMessage("", tool_calls=wanted)]}  # noqa: E731
    graph = chain(saver, MessagesState, model=model, tools=ToolNode([refund]))

    async def story():
        await graph.ainvoke({"messages": [("user", "Refund me")]}, CASE)
        for _ in wanted:
            review = desk.pending()[0]
            assert review.action.params.keys() == {"amount"}
            officers.decide(review, "approve" if review.action.params["amount"] == 1 else "reject")
            [outcome] = await awork(graph, once=True)
        return outcome.result["messages"][-2:]

    done, refused = run_apart(story())

    assert (done.content, done.artifact, paid) == ("refunded 1 for call-1", {"receipt": 7}, [1])
    assert (refused.status, "rejected" in refused.content) == ("error", True)


def test_a_call_that_waits_does_not_cut_short_the_one_beside_it(saver, desk, tools):
    @tool
    async def free_slow() -> str:
        """Take longer than the other call's claim."""
        while not await asyncio.to_thread(desk.pending):
            await asyncio.sleep(0.05)
        await asyncio.sleep(0.3)
        return "Done"

    turn = calls(("refund", {"amount": 240}), ("free_slow", {}))

    Chat("async by hand", saver, [*tools, free_slow], turn).say("Refund me")

    assert sorted(action.status for action in desk.actions()) == ["done", "waiting"]


@pytest.mark.parametrize("within", ["entrypoint", "node"])
def test_a_task_can_ask_and_act(saver, desk, officers, pay, free_pay, paid, within):
    @task
    def fee():
        return free_pay(5)

    @task
    def settle():
        return [fee().result(), ask("Which account?"), pay(Decimal(10))]

    def main(_):
        return {"log": [fee().result(), *settle().result()]}

    graph = (
        entrypoint(checkpointer=saver)(main) if within == "entrypoint" else chain(saver, main=main)
    )
    start(graph)
    officers.decide(desk.pending()[0], "respond", answer="Savings")
    work(graph, once=True)
    officers.decide(desk.pending()[0], "approve")

    [outcome] = work(graph, once=True)

    assert outcome.result == {"log": ["receipt 1", "receipt 2", "Savings", "paid 10"]}
    assert paid == [5, 5, 10]


def test_an_error_in_the_action_waits_for_a_person(saver, desk, officers, paid):
    @gated
    def free_wire():
        paid.append(1)
        raise TimeoutError

    graph = chain(saver, wire=lambda _: {"log": [free_wire()]})
    assert "__interrupt__" in start(graph)
    [action] = desk.actions()
    assert action.status == "outcome_unknown"
    assert "__interrupt__" in graph.invoke(None, CASE)

    officers.record(action, ok=True, result="it went through")

    assert work(graph, once=True)[0].result == {"log": ["it went through"]}
    assert paid == [1]


def test_an_edit_that_does_not_fit_fails_the_run_into_the_queue(saver, desk, officers, pay, paid):
    graph = chain(saver, pay=lambda _: {"log": [pay(Decimal(10))]})
    start(graph)
    officers.decide(desk.pending()[0], "edit", params={"amount": "lots"})

    [outcome] = work(graph, once=True)

    assert (outcome.status, desk.run.status, desk.actions()[0].status) == ("failed",) * 3
    assert paid == []
    assert "__interrupt__" in graph.invoke(None, CASE)


def test_questions_are_answered_only_by_an_officer(saver, desk, officers, free_pay, paid):
    async def right(_):
        return {"log": [await aask("Right?")]}

    graph = side_by_side(
        saver,
        left=lambda _: {"log": [ask("Left?")]},
        pay=lambda _: {"log": [free_pay(5)]},
        right=right,
    )

    async def story():
        waiting = (await graph.ainvoke({"log": []}, CASE))["__interrupt__"]
        forged = Command(resume={each.id: "forged" for each in waiting})
        assert "__interrupt__" in await graph.ainvoke(forged, CASE)
        for review in desk.pending():
            officers.decide(review, "respond", answer=f"{review.question} Yes")
        return await awork(graph, once=True)

    [outcome] = run_apart(story())

    assert (outcome.result, paid) == ({"log": ["Left? Yes", "receipt 1", "Right? Yes"]}, [5])


def test_a_worker_leaves_other_programs_runs_ready(saver, desk, officers, user):
    desk.waypost.drive(lambda run: run.ask("Go on?"), user_id=user, run="case")
    officers.decide(desk.pending()[0], "approve")

    assert work(chain(saver, first=says("first")), once=True) == []
    assert desk.run.ready


def test_the_gate_stays_shut_where_it_cannot_work(saver, free_pay, paid):
    with pytest.raises(RuntimeError, match="running graph"):
        free_pay(5)
    with pytest.raises(TypeError, match="WaypostSaver"):
        start(chain(InMemorySaver(), pay=lambda _: free_pay(5)))
    with pytest.raises(ValueError, match="durability"):
        start(chain(saver, pay=lambda _: free_pay(5)), durability="exit")
    assert paid == []
