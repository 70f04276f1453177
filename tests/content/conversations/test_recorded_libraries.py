"""Messages that libraries made, as `recorded/record.py` and `record.mjs` saved them."""

from pathlib import Path

import pytest

from checkpoints.content.conversations.turns import read_turns
from checkpoints.content.display.document import document
from checkpoints.content.parsing.values import load
from tests.content.conversations import chat
from tests.content.conversations.expected import assert_is_the_chat

LIBRARIES = (
    *("ai", "anthropic", "botocore", "google-adk", "google-genai"),
    *("langchain-anthropic", "opentelemetry-util-genai"),
)
RECORDED = {
    f"{library} {form}": messages
    for library in LIBRARIES
    for form, messages in load(
        Path(__file__).with_name("recorded").joinpath(f"{library}.json").read_bytes()
    ).items()
    if form != "made_by"
}


@pytest.mark.parametrize("form", RECORDED)
def test_a_librarys_messages_read_as_the_chat(form):
    assert_is_the_chat(RECORDED[form])


def test_a_streamed_block_with_empty_input_shows_the_arguments():
    messages = RECORDED["langchain-anthropic v0 streamed"]
    block = messages[1]["content"][-1]
    assert (block["input"], "partial_json" in block) == ({}, True)

    call = document(messages).turns[1].calls[1]

    assert [(each.key, each.node.text) for each in call.arguments.fields] == [("order_id", "A-7")]


@pytest.mark.parametrize("form", ["botocore converse", "google-adk session", "ai model"])
def test_results_that_are_read_later_reach_the_calls_of_earlier_turns(form):
    turns = []
    for message in RECORDED[form]:
        turns += read_turns([message], turns)

    assert turns == read_turns(RECORDED[form])
    assert chat.FOUND in str(turns[1].calls[0].result)
