from checkpoints.content.conversations.finding import find_conversation
from checkpoints.content.conversations.turns import read_turns
from checkpoints.content.display.document import document
from checkpoints.content.display.nodes import Call, Folded
from checkpoints.content.display.page_pointers import More
from tests.content.conversations import chat
from tests.content.samples import all_text, everything


def assert_is_the_chat(messages):
    """Both as turns and on a checkpoint's page, the messages are `chat` and nothing more."""
    state = {"agent": {"log": messages}}
    asked, *replies = read_turns(find_conversation(state).messages)

    assert (asked.role, asked.text) == ("user", chat.ASKED)
    assert asked.attachments == ["PNG image, 120 bytes"]
    assert {turn.role for turn in replies} == {"assistant"}
    assert [turn.text for turn in replies if turn.text] == [chat.SAID, chat.ANSWERED]
    assert [turn.reasoning for turn in replies if turn.reasoning] == [chat.REASONING]
    assert not replies[-1].calls
    found, refused = (call for turn in replies for call in turn.calls)
    assert (found.name, found.arguments, found.error) == ("find_order", chat.ARGUMENTS, False)
    assert (refused.name, refused.arguments, refused.error) == ("refund", chat.ARGUMENTS, True)
    assert found.result in (chat.FOUND, {"result": chat.FOUND})
    assert chat.REFUSED in str(refused.result)
    assert [each.other for each in (asked, *replies, found, refused) if each.other] == []

    page = document(state, "/agent/log")
    answered = [node for node in everything(page) if isinstance(node, Call) and node.result]
    assert [(call.name, call.failed) for call in answered] == [
        ("find_order", False),
        ("refund", True),
    ]
    assert chat.PNG_BASE64[:20] not in all_text(page)
    for link in everything(page):
        if isinstance(link, Folded | More):
            document(state, link.pointer)
