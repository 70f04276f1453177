"""A LangGraph agent refunds a double charge, once a person has approved.

    pip install './client[langgraph]'
    export WAYPOST_URL=http://127.0.0.1:8000 WAYPOST_KEY=...
    python examples/langgraph_refund.py start chat-1   # exits while the refund waits
    python examples/langgraph_refund.py work           # carries on once a reviewer has decided

The model is scripted, so it needs no key. The bank and its customer are made up.
"""

import argparse
from typing import Any

from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from waypost_client.langgraph import WaypostSaver, gated, idempotency_key, work

COMPLAINT = "The Harbour Hotel charged my card twice on Friday. Can you refund one?"


@tool
def find_charges(merchant: str) -> list[dict[str, Any]]:
    """List the customer's recent charges from a merchant."""
    return [
        {"transaction": number, "merchant": merchant, "amount": 240.0, "currency": "EUR"}
        for number in ("T-8840", "T-8841")
    ]


@gated(summary="Refund {amount} EUR for transaction {transaction}")
@tool
def refund(transaction: str, amount: float) -> str:
    """Refund a charge to the customer's card."""
    print(f"bank: refund {amount:.2f} for {transaction} (request {idempotency_key()})")
    return f"{amount:.2f} EUR is on its way back to the card."


def assistant(state: MessagesState) -> dict[str, Any]:
    """Stands in for `model.bind_tools([find_charges, refund]).invoke(state["messages"])`."""
    last = state["messages"][-1]
    if not isinstance(last, ToolMessage):
        reply = calling("Let me look at those charges.", "find_charges", merchant="Harbour Hotel")
    elif last.name == "find_charges":
        reply = calling("One is a duplicate.", "refund", transaction="T-8841", amount=240.0)
    elif last.status == "error":
        reply = AIMessage(f"I could not make the refund. {last.content}")
    else:
        reply = AIMessage(f"Done: {last.content}")
    return {"messages": [reply]}


def calling(words: str, name: str, **args: Any) -> AIMessage:
    return AIMessage(words, tool_calls=[{"name": name, "args": args, "id": f"call-{name}"}])


def main() -> None:
    parser = argparse.ArgumentParser(description="Refund a double charge with LangGraph.")
    commands = parser.add_subparsers(dest="command", required=True)
    starter = commands.add_parser("start", help="send the customer's message to each thread")
    starter.add_argument("threads", nargs="+")
    starter.add_argument("--then-work", action="store_true", help="stay on as a worker")
    worker = commands.add_parser("work", help="resume threads as they become ready")
    worker.add_argument("--once", action="store_true", help="exit when none is left")
    options = parser.parse_args()

    builder = StateGraph(MessagesState)
    builder.add_node(assistant).add_node("tools", ToolNode([find_charges, refund]))
    builder.add_edge(START, "assistant").add_edge("tools", "assistant")
    builder.add_conditional_edges("assistant", tools_condition)

    with WaypostSaver() as saver:
        graph = builder.compile(checkpointer=saver)
        if options.command == "start":
            for thread in options.threads:
                config: RunnableConfig = {
                    "configurable": {"thread_id": thread, "customer": "C-20418"}
                }
                message: MessagesState = {"messages": [HumanMessage(COMPLAINT)]}
                for waiting in graph.invoke(
                    message, config, durability="sync", version="v2"
                ).interrupts:
                    print(f"{thread}: {waiting.value['waypost']} {waiting.value.get('url', '')}")
        if options.command == "work" or options.then_work:
            for outcome in work(graph, once=getattr(options, "once", False)):
                said = outcome.result["messages"][-1].content if outcome.result else outcome.reason
                print(f"{outcome.run.name}: {said}")


if __name__ == "__main__":
    main()
