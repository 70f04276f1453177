"""Chats that the client saves for the OpenAI Agents SDK and Pydantic AI."""

import pytest

from checkpoints.conversations.services.transcripts import transcript_of
from checkpoints.models import Run
from tests.client.conftest import Bank
from tests.client.scripted_agents import OpenAIKit, PydanticKit, call
from tests.event_loops import run_apart
from waypost_client import AsyncWaypost, model_messages


@pytest.mark.parametrize("kind", [OpenAIKit, PydanticKit])
def test_each_message_is_one_turn_though_it_waited_first(
    live_server, transactional_db, agent, kind
):
    kit = kind(Bank())
    kit.script.moves = ["Hello.", [call("look_up"), call("refund", eur=240)], "Kept."]

    async def chat():
        async with AsyncWaypost(live_server.url, agent.key) as waypost:
            for words in ("yes", "yes", "Stop"):
                await kit.module.AsyncGate(waypost, kit.agent()).send(words, user_id="u", run="r")

    run_apart(chat())

    turns = transcript_of(Run.objects.get()).turns()
    assert [turn.text for turn in turns if turn.text] == ["yes", "Hello.", "yes", "Stop", "Kept."]
    assert [(each.name, each.result) for turn in turns for each in turn.calls] == [
        ("look_up", "Charged twice."),
        ("refund", model_messages.CANCELLED),
    ]
    assert not [turn for turn in turns if turn.inserted or turn.rewrites or turn.trimmed_seq]
