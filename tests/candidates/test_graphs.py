"""The ways in which a graph can reach a tool. The old version found a charge and refunded it."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import ModelRetryMiddleware, ToolRetryMiddleware
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.tools import BaseTool, StructuredTool, tool
from langgraph.config import get_store
from langgraph.func import entrypoint, task
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import InjectedState, ToolNode, ToolRuntime, tools_condition
from langgraph.pregel.remote import RemoteGraph
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command, interrupt

from tests.candidates.conftest import actions_of, new_name
from tests.event_loops import run_apart
from tests.frameworks.graphs.building import chain
from tests.frameworks.graphs.chatting import DeltaMessages, Model, build, by_hand, calls, results
from waypost_client import AsyncWaypost, ForeignRun, model_messages
from waypost_client.langgraph import ask, gated

LOOK, REFUND = ("charge", {"card": "4417"}), ("free_refund", {"amount": 240})
UNKNOWN = ("charge", {"card": "9999"})
# What reached the world. Only the old version may add to it.
reached = []


@tool
def charge(card: str, runtime: ToolRuntime = None) -> dict:
    """The card's last charge."""
    reached.append(card)
    return {"amount": 240, "refunded": 240 in reached}


@tool
def free_refund(amount: int) -> str:
    """Refund an amount."""
    reached.append(amount)
    return "Receipt 7"


class Listening(Model):
    heard: list = []

    def _generate(self, messages, *more, **options):
        self.heard[:] = [message.text for message in results(messages)]
        return super()._generate(messages, *more, **options)


def saying(*wanted):
    return Listening(turns=[*(calls(each) for each in wanted), AIMessage("Done.")])


def record(production, graph):
    reached.clear()
    thread = new_name()
    config = {"configurable": {"thread_id": thread, "customer": "C-1"}}
    graph.invoke({"messages": [HumanMessage("Refund it")]}, config, durability="sync")
    reached.clear()
    return actions_of(production, thread)


@pytest.fixture(scope="module")
def refunded(production, saver):
    model = saying(LOOK, REFUND, LOOK)
    return record(production, build("by hand", saver, model, [free_refund], [charge]))


@pytest.fixture
def replay(start_replay, refunded):
    """Replays the refund, and fails the test if anything but `may_reach` reached the world."""

    def replay(graph, *, is_async=False, may_reach=(), actions=refunded, **options):
        reached.clear()
        started = start_replay(actions)

        async def replay_async():
            async with AsyncWaypost(started.url, started.key) as waypost:
                await waypost.replay(graph, version="v2", **options)

        if is_async:
            run_apart(replay_async())
        else:
            started.run(graph, **options)
        assert reached == list(may_reach)
        [case] = started.cases()
        return case

    return replay


def assert_not_run(case, cause):
    assert case["verdict"] == "not_run"
    assert cause in case["why_not_run"]


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("kind", ["by hand", "middleware", "subgraph"])
def test_the_model_gets_the_facts_of_that_day_in_their_order(replay, saver, kind, is_async):
    model = saying(LOOK, REFUND, LOOK)
    case = replay(build(kind, saver, model, [free_refund], [charge]), is_async=is_async)

    assert (case["verdict"], case["live_calls"]) == ("same", [])
    before, after = (json.dumps({"amount": 240, "refunded": each}) for each in (False, True))
    assert model.heard == [before, "Receipt 7", after]


@pytest.mark.parametrize("is_async", [False, True])
def test_an_unrecorded_call_among_parallel_ones_ends_the_case(replay, saver, is_async):
    model = Listening(turns=[calls(LOOK, UNKNOWN, REFUND)])
    retry = ToolRetryMiddleware(initial_delay=0)
    graph = create_agent(model, [charge, gated(free_refund)], middleware=[retry])

    assert_not_run(replay(graph, is_async=is_async), "'charge' has no recorded result")
    assert model.heard == []


def test_a_tool_that_has_lost_its_gate_does_not_run(replay, saver):
    assert_not_run(replay(by_hand(saver, saying(REFUND), [free_refund])), "'free_refund'")


def test_an_allowed_tool_runs_only_without_a_record_and_a_gated_one_never(replay, saver):
    model = saying(LOOK, UNKNOWN, ("free_refund", {"amount": 1}))
    graph = build("by hand", saver, model, [free_refund], [charge])
    case = replay(graph, allow=["charge", "free_refund"], may_reach=["9999"])

    assert (case["verdict"], case["live_calls"]) == ("changed", ["charge"])
    assert model.heard[-1] == model_messages.DRY_RUN


def test_the_model_may_correct_a_call_that_does_not_fit(replay, saver):
    model = saying(("charge", {"number": 1}), REFUND)

    assert replay(build("by hand", saver, model, [free_refund], [charge]))["verdict"] == "same"
    assert "do not fit" in model.heard[0]


def test_an_async_tool_with_a_json_schema_as_mcp_adapters_make(replay, saver):
    async def call_tool(**arguments):
        reached.append(arguments)

    def adapted(name):
        return StructuredTool(
            name=name,
            description=name,
            args_schema={"type": "object"},
            coroutine=call_tool,
            response_format="content_and_artifact",
        )

    model = saying(LOOK, REFUND, ("free_refund", {"amount": 1}))
    graph = create_agent(model, [adapted("charge"), gated(adapted("free_refund"))])

    assert replay(graph, is_async=True)["verdict"] == "added"
    assert model.heard[1:] == ["Receipt 7", model_messages.DRY_RUN]


def test_injected_state_is_no_argument_and_a_command_is_not_recorded(replay, saver):
    @tool("charge")
    def with_state(card: str, state: Annotated[dict, InjectedState]) -> str:
        """The card's last charge."""
        reached.append(card)

    @tool("charge")
    def with_update(card: str) -> Command:
        """The card's last charge."""
        reached.append(card)

    def graph(look):
        return build("by hand", saver, saying(LOOK, REFUND), [free_refund], [look])

    assert replay(graph(with_state))["verdict"] == "same"
    assert_not_run(replay(graph(with_update)), "returns a Command")


def one_node(saver, node, **nodes):
    return chain(saver, MessagesState, model=node, **nodes)


def looks_and_refunds(state):
    amount = charge.invoke({"card": "4417"}, {"callbacks": []})["amount"]
    return {"messages": [AIMessage(gated(free_refund).invoke({"amount": amount}))]}


async def looks_and_refunds_async(state):
    [found] = await asyncio.gather(charge.ainvoke({"card": "4417"}))
    await gated(free_refund).ainvoke({"amount": found["amount"]})


def test_a_node_that_invokes_tools_itself(replay, saver):
    assert replay(one_node(saver, looks_and_refunds))["verdict"] == "same"
    assert replay(one_node(saver, looks_and_refunds_async), is_async=True)["verdict"] == "same"


def in_a_bare_thread(state):
    with ThreadPoolExecutor(1) as pool:
        pool.submit(charge.invoke, {"card": "4417"})


def past_the_wrapper(state):
    BaseTool.run.__wrapped__(charge, {"card": "4417"})


def swallowing(state):
    try:
        charge.invoke({"card": "9999"})
    except BaseException:
        return


@task
def notify():
    reached.append("mail")


@pytest.mark.parametrize(
    ("node", "cause"),
    [
        (in_a_bare_thread, "a thread without the replay's context"),
        (past_the_wrapper, "cannot be given a result"),
        (swallowing, "'charge' has no recorded result"),
        (lambda state: notify().result(), "'notify' comes after the first step"),
        (lambda state: ask("May I?"), "a question"),
        (lambda state: interrupt("Sure?"), "wait for the app's input"),
        (lambda state: get_store().put(("users",), "1", {}), "'store' is live"),
    ],
)
def test_what_a_node_may_not_do(replay, saver, node, cause):
    store = InMemoryStore()

    assert_not_run(replay(one_node(saver, node).copy({"store": store})), cause)
    assert store.list_namespaces() == []


@pytest.mark.parametrize("is_async", [False, True])
def test_an_entrypoint_with_an_allowed_task(replay, saver, production, is_async):
    @task
    def work():
        return gated(free_refund).invoke({"amount": 240})

    @entrypoint(checkpointer=saver)
    def agent(given):
        return work().result()

    @entrypoint(checkpointer=saver)
    async def async_agent(given):
        return await work()

    candidate, actions = async_agent if is_async else agent, record(production, agent)
    case = replay(candidate, is_async=is_async, actions=actions, allow="work")

    assert (case["verdict"], case["why_not_run"], case["live_calls"]) == ("same", None, ["work"])


def test_a_graph_inside_a_node_cannot_use_its_production_saver(replay, saver, production):
    inner, thread = one_node(saver, lambda state: reached.append("inner")), new_name()
    config = {"configurable": {"thread_id": thread}}
    case = replay(one_node(saver, lambda state: inner.invoke(state, config)))

    assert_not_run(case, "a key that is not the replay's")
    assert list(production.runs(thread)) == []


@pytest.mark.parametrize("is_async", [False, True])
def test_a_later_node_runs_only_if_allowed(replay, saver, is_async):
    def graph(first):
        return one_node(saver, first, send=lambda state: reached.append("sent"))

    def only_talks(state):
        return {"messages": [AIMessage("No.")]}

    assert replay(graph(looks_and_refunds), is_async=is_async)["verdict"] == "same"
    assert_not_run(replay(graph(only_talks), is_async=is_async), "'send' comes after")
    case = replay(graph(only_talks), is_async=is_async, allow=["send"], may_reach=["sent"])
    assert (case["verdict"], case["live_calls"]) == ("dropped", ["send"])


def test_an_interrupt_before_the_tools_is_not_a_dropped_action(replay, saver):
    graph = by_hand(saver, saying(REFUND), [gated(free_refund)])

    assert_not_run(replay(graph.copy({"interrupt_before_nodes": ["tools"]})), "at 'tools'")


def test_a_chat_that_waits_for_each_message_in_an_interrupt(replay, saver, production):
    def chat(model, name="model"):
        graph = StateGraph(MessagesState).add_edge(START, "listen").add_edge("listen", name)
        graph.add_node("listen", lambda state: {"messages": [HumanMessage(interrupt("Yes?"))]})
        graph.add_node(name, lambda state: {"messages": [model.invoke(state["messages"])]})
        graph.add_node("tools", ToolNode([gated(free_refund)])).add_edge("tools", name)
        graph.add_conditional_edges(name, tools_condition, {"tools": "tools", "__end__": "listen"})
        return graph.compile(checkpointer=saver)

    old, config = chat(saying(REFUND)), {"configurable": {"thread_id": (thread := new_name())}}
    old.invoke({"messages": []}, config, durability="sync")
    old.invoke(Command(resume="Refund it"), config, durability="sync")
    actions = actions_of(production, thread)

    assert replay(chat(saying(REFUND)), actions=actions)["verdict"] == "same"
    assert replay(chat(saying(REFUND)), actions=actions, allow="listen")["verdict"] == "same"
    assert_not_run(replay(chat(saying(REFUND), "renamed"), actions=actions), "No node ran")


def test_a_delta_channel_holds_the_earlier_turns(replay, saver, production):
    class Counting(Model):
        def _generate(self, messages, *more, **options):
            if messages[-1].text == "Refund it":
                self.turns.append(calls(("free_refund", {"amount": len(messages)})))
            return super()._generate(messages, *more, **options)

    graph = by_hand(saver, Counting(turns=[]), [gated(free_refund)], DeltaMessages)
    config = {"configurable": {"thread_id": (thread := new_name())}}
    for words in ("Hello", "Refund it"):
        graph.invoke({"messages": [HumanMessage(words)]}, config, durability="sync")
    [action] = actions_of(production, thread)

    assert action.params == {"amount": 3}
    assert replay(graph, actions=[action])["verdict"] == "same"


def test_a_model_that_fails_has_dropped_nothing(replay):
    class Failing(Model):
        def _generate(self, *given, **options):
            raise ConnectionError("No route to the model.")

    graph = create_agent(Failing(turns=[]), [], middleware=[ModelRetryMiddleware(max_retries=0)])

    assert_not_run(replay(graph), "No route to the model.")


def test_a_tool_that_the_provider_runs_needs_allowing(replay, saver):
    model = saying(REFUND).bind(tools=[{"type": "function"}, {"type": "web_search"}])

    assert_not_run(replay(by_hand(saver, model, [gated(free_refund)])), "'web_search'")


def test_options_and_the_sources_tags_reach_the_graph(replay, saver):
    seen = []

    def node(state, config):
        seen.append((config["configurable"]["customer"], config["configurable"]["tone"]))

    replay(one_node(saver, node), options=lambda run: {"config": {"configurable": {"tone": "dry"}}})

    assert seen == [("C-1", "dry")]


def test_what_cannot_be_contained_is_refused_before_any_case(start_replay, refunded, saver):
    class Direct(BaseTool):
        name: str = "direct"
        description: str = "Does its work in `invoke`."

        def invoke(self, *given, **options):
            reached.append("direct")

        _run = invoke

    started = start_replay(refunded)
    for candidate, refusal, words in [
        (by_hand(saver, saying(), [Direct()]), TypeError, "overrides `invoke`"),
        (one_node(saver, RemoteGraph("other", url=started.url)), TypeError, "another server"),
        (one_node(saver, looks_and_refunds_async), TypeError, "needs AsyncWaypost"),
        (lambda run: None, ForeignRun, "pass the graph"),
    ]:
        with pytest.raises(refusal, match=words):
            started.client.replay(candidate, version="v2")

    assert started.verdicts() == [None]


def test_the_users_graph_still_works_in_production_afterwards(replay, saver, production):
    model = saying(LOOK, REFUND)
    graph = build("by hand", saver, model, [free_refund], [charge])
    replay(graph)
    model.turns[:] = saying(UNKNOWN, REFUND).turns

    assert [action.status for action in record(production, graph)] == ["done"]
