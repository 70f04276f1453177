"""A graph's own `interrupt()` opens no review, and the run says what it waits for."""

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langgraph.types import Command, interrupt

from tests.frameworks.graphs.building import CASE, chain, says, side_by_side, start
from tests.frameworks.graphs.chatting import Model, calls

WAITING = "Waiting for input in the app"


def pages(desk):
    found = desk.person.get(f"/runs/?q={desk.user}", follow_redirects=True)
    return desk.person.get(desk.run.url).text, found.text


@pytest.mark.parametrize(
    ("value", "words"),
    [
        ("Was it you?", "Was it you?"),
        ({"question": "Was it you?", "amount": 240}, "Was it you? (amount 240)"),
        ({"new_limit": 900, "password": "correct-horse"}, "new limit 900, password ••••••••"),
    ],
)
def test_a_paused_run_says_what_it_waits_for_until_it_goes_on(saver, desk, value, words):
    graph = chain(saver, first=says("first"), confirm=lambda _: {"log": [interrupt(value)]})
    start(graph, durability="async")

    run_page, listed = pages(desk)

    assert (WAITING in run_page, WAITING in listed, desk.pending()) == (True, True, [])
    assert run_page.count(f"“{words}”") == 2
    graph.invoke(Command(resume="Yes"), CASE)
    assert not any(WAITING in page for page in pages(desk))


@pytest.mark.parametrize("mode", ["batched", "per_call"])
def test_langchains_own_approval_reads_as_a_sentence(saver, desk, tools, mode):
    middleware = [HumanInTheLoopMiddleware({"refund": True}, interrupt_mode=mode)]
    model = Model(turns=[calls(("refund", {"amount": 240}))])
    agent = create_agent(model, tools, middleware=middleware, checkpointer=saver)

    agent.invoke({"messages": [("user", "Refund me")]}, CASE)

    assert "“Approve refund (amount 240)?”" in pages(desk)[0]


def test_an_answered_question_is_no_longer_waited_for(saver, desk):
    graph = side_by_side(
        saver, a=lambda _: interrupt("Left?") and None, b=lambda _: interrupt("Right?")
    )
    [left] = [each for each in start(graph)["__interrupt__"] if each.value == "Left?"]

    graph.invoke(Command(resume={left.id: "Yes"}), CASE)

    run_page = pages(desk)[0]
    assert (run_page.count("“Left?”"), run_page.count("“Right?”")) == (1, 3)
