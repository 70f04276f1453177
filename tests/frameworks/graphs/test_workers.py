"""A worker takes only its graph's threads, and passes their replies on."""

import pytest
from langchain.agents import create_agent
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import interrupt

from tests.frameworks.graphs.building import CASE, chain, says, start
from tests.frameworks.graphs.chatting import Chat, Model, calls
from waypost_client.langgraph import ask, gated, work

REFUND = ("refund", {"amount": 240})


def asks(_):
    return {"log": [ask("Go on?")]}


@tool
def block_card() -> str:
    """Block the card."""
    return "Blocked"


def test_a_worker_takes_only_its_own_graphs_threads(saver, desk, officers):
    refunds = chain(saver, check=asks, refund=says("refunded"))
    blocks = chain(saver, check=asks, block=says("blocked"))
    start(refunds)
    officers.decide(desk.pending()[0], "respond", answer="Yes")

    assert work(blocks, once=True) == []
    assert work(refunds, once=True)[0].result == {"log": ["Yes", "refunded"]}


@pytest.mark.parametrize("names", [(None, None), ("refunds", "cards"), ("refunds", None)])
def test_agents_are_told_apart_by_their_tools_or_names(saver, desk, officers, tools, names):
    other_tools = tools if names[0] else [tools[0], block_card]
    own = Chat("create_agent", saver, tools, calls(REFUND), name=names[0])
    other = Chat("create_agent", saver, other_tools, name=names[1])
    own.say("Refund me")
    officers.decide(desk.pending()[0], "approve")

    assert (other.work(), own.work()) == ([], ["Re: Refund sent."])


@pytest.mark.parametrize(
    "change", ["gains a tool", "loses a tool", "gets a name", "keeps its name"]
)
def test_a_new_version_of_a_graph_takes_the_threads_of_the_old(
    saver, desk, officers, tools, change
):
    name = "refunds" if change == "keeps its name" else None
    Chat("create_agent", saver, tools, calls(REFUND), name=name).say("Refund me")
    officers.decide(desk.pending()[0], "approve")
    now, name = {
        "gains a tool": ([*tools, block_card], None),
        "loses a tool": (tools[:1], None),
        "gets a name": (tools, "refunds"),
        "keeps its name": ([tools[0], block_card], "refunds"),
    }[change]

    assert Chat("create_agent", saver, now, name=name).work() == ["Re: Refund sent."]


def test_a_thread_that_names_no_graph_goes_to_one_that_can_carry_it_on(
    saver, desk, officers, tools
):
    old = InMemorySaver()
    before = create_agent(Model(turns=[calls(REFUND)]), tools, checkpointer=old)
    before.invoke({"messages": [("user", "Refund me")]}, CASE, interrupt_before=["tools"])
    saver.import_threads(old)
    own = Chat("create_agent", saver, tools)
    own.invoke(None)
    officers.decide(desk.pending()[0], "approve")

    assert work(chain(saver, first=says("first")), once=True) == []
    assert Chat("create_agent", saver, [block_card]).work() == []
    assert own.work() == ["Re: Refund sent."]


def test_a_reply_that_could_not_be_passed_on_is_offered_again_at_a_retry(
    saver, desk, officers, tools, paid
):
    def unreachable(outcome):
        raise ConnectionError("The chat is down")

    chat = Chat("create_agent", saver, tools, calls(REFUND))
    chat.say("Refund me")
    officers.decide(desk.pending()[0], "approve")

    [outcome] = work(chat.graph, once=True, on_reply=unreachable)
    officers.retry(desk.run)

    assert (outcome.status, chat.work(), paid) == ("failed", ["Re: Refund sent."], [240])


def test_the_app_hears_of_its_own_question_and_not_of_the_next_review(saver, desk, officers):
    pay = gated(name="pay")(lambda: "paid")
    graph = chain(saver, check=asks, pay=lambda _: {"log": [pay(), interrupt("Happy?")]})
    start(graph)
    heard = []

    for expected in ([], ["waiting"]):
        officers.decide(desk.pending()[0], "approve")
        work(graph, once=True, on_reply=heard.append)
        assert [outcome.status for outcome in heard] == expected
