"""The same calls on `InMemorySaver` and on `WaypostSaver` give the same answers."""

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import entrypoint, task
from langgraph.graph import START, StateGraph
from langgraph.types import Command, Send, interrupt

from tests.event_loops import run_apart
from tests.frameworks.graphs.building import CASE, DeltaLog, Log, chain, says


def tangle(saver, state, ran):
    """Parallel branches, a fan-out, and a subgraph that interrupts in its second node."""

    def noting(word):
        def node(_):
            ran.append(word)
            return {"log": [word]}

        return node

    inner = chain(None, check=noting("check"), confirm=lambda _: {"log": [interrupt("Sure?")]})
    graph = StateGraph(state)
    for name in ("left", "right", "join", "last"):
        graph.add_node(name, noting(name))
    graph.add_node("item", lambda sent: {"log": [f"item {sent}"]})
    graph.add_node("inner", lambda _: inner.invoke({"log": []}))
    graph.add_edge(START, "left").add_edge(START, "right").add_edge(["left", "right"], "join")
    graph.add_conditional_edges("join", lambda _: [Send("item", n) for n in range(3)])
    return graph.add_edge("item", "inner").add_edge("inner", "last").compile(checkpointer=saver)


class Blocking:
    def __init__(self, graph):
        self.invoke, self.update_state = graph.invoke, graph.update_state
        self.get_state = graph.get_state
        self.history = lambda: list(graph.get_state_history(CASE))


class OnLoops:
    """Each call on an event loop of its own."""

    def __init__(self, graph):
        async def history():
            return [each async for each in graph.aget_state_history(CASE)]

        def run(function):
            return lambda *args, **options: run_apart(function(*args, **options))

        self.invoke, self.update_state = run(graph.ainvoke), run(graph.aupdate_state)
        self.get_state, self.history = run(graph.aget_state), run(history)


def story(saver, calling, state, durability):
    ran = []
    graph = calling(tangle(saver, state, ran))

    def invoke(given, config=CASE):
        output = graph.invoke(given, config, durability=durability)
        return output["log"], [each.value for each in output.get("__interrupt__", ())]

    told = [invoke({"log": ["hello"]})]
    [waiting] = graph.get_state(CASE, subgraphs=True).tasks
    told += [waiting.interrupts[0].value, waiting.state and waiting.state.values]
    told.append(invoke(Command(resume={waiting.interrupts[0].id: "yes"})))
    earlier = graph.history()[-1 if durability == "exit" else -3].config
    told += [invoke(None, earlier), invoke(Command(resume="again"))]
    edited = graph.update_state(earlier, {"log": ["edited"]}, as_node="join")
    told += [invoke(None, edited), invoke(Command(resume="third"))]
    history = [
        (each.values, each.next, each.metadata["source"], each.metadata["step"])
        for each in graph.history()
    ]
    return told, history, sorted(ran)


@pytest.mark.parametrize(
    ("calling", "state", "durability"),
    [
        (Blocking, Log, "sync"),
        (OnLoops, Log, "async"),
        (Blocking, DeltaLog, "exit"),
        (OnLoops, DeltaLog, "sync"),
    ],
)
def test_subgraphs_branches_and_time_travel(saver, calling, state, durability):
    expected = story(InMemorySaver(), calling, state, durability)

    assert story(saver, calling, state, durability) == expected
    assert expected[0][3][0][-3:] == ["check", "yes", "last"]


def test_a_subgraphs_finished_task_does_not_run_again(new_saver):
    ran = []

    @task
    def look_up():
        ran.append("look_up")
        return "found"

    @entrypoint()
    def inner(_):
        return [look_up().result(), interrupt("Go on?")]

    def graph():
        return chain(new_saver(), inner=lambda _: {"log": inner.invoke(1)}, last=says("last"))

    graph().invoke({"log": []}, CASE)

    assert graph().invoke(Command(resume="yes"), CASE) == {"log": ["found", "yes", "last"]}
    assert ran == ["look_up"]
