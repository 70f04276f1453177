"""Real LangGraph threads, against a server in this process."""

import pytest
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage
from langgraph.graph import MessagesState

from tests.frameworks.graphs.building import CASE, chain
from tests.frameworks.graphs.chatting import DeltaMessages
from tests.search.indexing import index_runs
from tests.search.test_content import places
from waypost_client.langgraph import WaypostSaver


@pytest.mark.parametrize("messages", [MessagesState, DeltaMessages])
def test_messages_and_other_channels(live_server, transactional_db, agent, reviewer, messages):
    class State(messages):
        draft: str

    saver = WaypostSaver(live_server.url, agent.key, user_id="u-1")
    graph = chain(
        saver,
        State,
        first=lambda state: {"draft": "Alder", "messages": [AIMessage("Mango")]},
        second=lambda state: {"draft": "Birch"},
    )
    graph.invoke({"messages": [SystemMessage("Papaya"), HumanMessage("Kiwi")]}, CASE)
    saver.close()
    index_runs()

    assert places(reviewer, "kiwi mango") == [("Message 2", "user"), ("Message 3", "agent")]
    assert places(reviewer, "alder birch") == [("Checkpoint 3", None), ("Checkpoint 4", None)]
    assert places(reviewer, "papaya") == []
