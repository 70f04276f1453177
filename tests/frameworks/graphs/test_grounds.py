from langchain.agents import create_agent
from langchain_core.tools import tool

from tests.frameworks.graphs.building import CASE
from tests.frameworks.graphs.chatting import Model, calls
from waypost_client.langgraph import GateMiddleware


@tool
def get_order(order_id: str) -> dict:
    """Read an order."""
    return {"order_id": order_id, "total": 240.5}


@tool
def refund(order_id: str, amount: float, card_id: str) -> str:
    """Refund an amount."""
    return "Refund sent."


def test_a_graphs_messages_are_sources_and_its_pending_call_is_not(saver, desk, officers):
    asked = {"order_id": "W-100417", "amount": 240.5, "card_id": "card_7334"}
    model = Model(turns=[calls(("get_order", {"order_id": "W-100417"})), calls(("refund", asked))])
    gate = GateMiddleware(interrupt_on={"refund": True})
    graph = create_agent(model, [get_order, refund], middleware=[gate], checkpointer=saver)
    graph.invoke({"messages": [("user", "Refund w100417, please")]}, CASE)
    grounds = desk.get(f"actions/{desk.actions()[0].action_id}/grounds")

    assert [each["source"] for each in grounds["values"]] == ["user", "tool", "none"]
    assert [each["tool"] for each in grounds["records"]] == ["get_order"]
    assert [(w["code"], w["path"]) for w in grounds["warnings"]] == [("no_source", "/card_id")]
