import pytest

from tests.frameworks.graphs.chatting import Chat, calls
from tests.frameworks.graphs.test_grounds import get_order, refund
from tests.pages.runs import in_order, words


@pytest.mark.parametrize("kind", ["middleware", "delta", "subgraph"])
def test_a_graphs_run_page_and_its_report_are_its_conversation(saver, desk, officers, kind):
    asked = {"order_id": "W-100417", "amount": 240.5, "card_id": "card_7334"}
    turns = calls(("get_order", {"order_id": "W-100417"})), calls(("refund", asked))
    Chat(kind, saver, [refund], *turns, unclaimed=[get_order]).say("My money back, please")

    for query in ("", "?whole=1"):
        text = words(desk.person.get(desk.run.url + query)).partition("Timeline")[2]
        text = text.partition("Download CSV")[0]
        in_order(text, "Conversation", "My money back", "Get order", "Refund: W-100417, 240.5")
        assert (text.count("My money back"), text.count("Refund")) == (1, 1)
