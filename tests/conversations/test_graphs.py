"""Real LangGraph chats, against a server in this process."""

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage
from langchain_core.tools import tool
from langgraph.graph import MessagesState

from checkpoints.conversations.services.transcripts import transcript_of
from checkpoints.models import Run, StoredTranscript
from tests.conversations.folding import in_short
from tests.frameworks.graphs.building import CASE, chain
from tests.frameworks.graphs.chatting import DeltaMessages, Model, by_hand, calls
from waypost_client.langgraph import WaypostSaver


@tool
def look(at: str) -> str:
    """Look something up."""
    return at.upper()


@pytest.fixture
def saver(live_server, transactional_db, agent):
    saver = WaypostSaver(live_server.url, agent.key, user_id="u-1")
    yield saver
    saver.close()


def transcript():
    return transcript_of(Run.objects.get())


def say(graph, *messages, config=CASE):
    """Returns the conversation, which is the same if it is folded all at once."""
    for words in messages:
        graph.invoke({"messages": [HumanMessage(words)]}, config, durability="sync")
        bit_by_bit = transcript().turns()
    StoredTranscript.objects.all().delete()
    assert transcript().turns() == bit_by_bit
    return in_short(bit_by_bit)


def model(*turns):
    return Model(turns=[AIMessage(each) if isinstance(each, str) else each for each in turns])


@pytest.mark.parametrize("kind", ["plain", "delta", "subgraph"])
def test_a_chat_with_a_tool(saver, kind):
    scripted = model("1", calls(("look", {"at": "x"})), "2")
    if kind == "subgraph":
        graph = chain(saver, MessagesState, agent=create_agent(scripted, [look]))
    else:
        graph = by_hand(
            saver, scripted, [look], DeltaMessages if kind == "delta" else MessagesState
        )

    assert say(graph, "yes", "yes") == "u:yes a:1 u:yes a:(X) a:2"
    assert in_short(transcript().as_of(1)) == "u:yes"


@pytest.mark.parametrize("state", [MessagesState, DeltaMessages])
def test_trimmed_messages_stay(saver, state):
    def trim(state):
        return {"messages": [RemoveMessage(each.id) for each in state["messages"][:-2]]}

    replies = iter("123")
    graph = chain(saver, state, reply=lambda _: {"messages": [AIMessage(next(replies))]}, trim=trim)

    assert say(graph, "yes", "yes", "no") == "u:yes- a:1- u:yes- a:2- u:no a:3"


def test_langchains_summary_is_not_the_users_words(saver):
    summarise = SummarizationMiddleware(
        model("S1", "S2"), trigger=("messages", 4), keep=("messages", 1)
    )
    graph = create_agent(model(*"1234"), [], middleware=[summarise], checkpointer=saver)

    say(graph, "a", "b", "c", "d")

    turns = transcript().turns()
    assert [turn.text for turn in turns if not turn.inserted] == [*"a1b2c3d4"]
    assert [turn.text[-2:] for turn in turns if turn.inserted] == ["S1", "S2"]


def test_time_travel_undoes_turns_and_a_deleted_thread_starts_afresh(saver):
    graph = by_hand(saver, model(*"1234"), [look])
    say(graph, "a")
    then = graph.get_state(CASE).config
    say(graph, "b")

    assert say(graph, "b", config=then) == "u:a a:1 u:b! a:2! u:b a:3"
    saver.delete_thread("case")
    assert say(graph, "a") == "u:a- a:1- u:b! a:2! u:b- a:3- u:a a:4"


def test_a_history_that_the_app_sends_again_is_not_doubled(saver):
    graph = by_hand(saver, model(*"12"), [look])
    history = graph.invoke({"messages": [("system", "S"), ("user", "a")]}, CASE)["messages"]

    graph.invoke({"messages": [*history, ("user", "b")]}, CASE)

    assert in_short(transcript().turns()) == "s:S u:a a:1 u:b a:2"
