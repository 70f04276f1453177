"""A chat with LangChain's `create_agent` goes on while a refund waits for an officer.

    pip install './client[langchain]'
    export WAYPOST_URL=http://127.0.0.1:8000 WAYPOST_KEY=...
    python examples/langgraph_chat.py chat-1

Type as the customer: "Hello", "Please refund the double charge", "Any news?", or "Stop". Once an
officer has decided, the reply appears by itself. End with Ctrl-D.

The model is scripted, so it needs no key. The bank and its customer are made up.
"""

import argparse
import sys
import threading
import uuid
from typing import Any, Self

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import tool

from waypost_client import Outcome
from waypost_client.langgraph import GateMiddleware, WaypostSaver, idempotency_key, work


@tool
def refund(transaction: str, amount: float) -> str:
    """Refund a charge to the customer's card."""
    print(f"bank: refund {amount:.2f} for {transaction} (request {idempotency_key()})")
    return "The money is on its way back to the card."


class ScriptedModel(BaseChatModel):
    """Stands in for a real model, such as `init_chat_model(...)` gives."""

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, *tools: Any, **options: Any) -> Self:
        return self

    def _generate(self, messages: list[BaseMessage], *more: Any, **options: Any) -> ChatResult:
        return ChatResult(generations=[ChatGeneration(message=self._answer(messages))])

    def _answer(self, messages: list[BaseMessage]) -> AIMessage:
        last = messages[-1]
        if isinstance(last, ToolMessage):
            return AIMessage(f"{'Sorry.' if last.status == 'error' else 'Done.'} {last.text}")
        if "stop" in last.text.lower():
            return AIMessage("All right, I will not ask for a refund.")
        # A tool's result just before the customer's words is that of a call which they overtook.
        before = messages[-2] if len(messages) > 1 else None
        overtaken = isinstance(before, ToolMessage) and "still wanted" in before.text
        if overtaken or "refund" in last.text.lower():
            args = {"transaction": "T-8841", "amount": 240.0}
            call = {"name": "refund", "args": args, "id": uuid.uuid4().hex}
            return AIMessage("I am asking for a refund of 240.00 EUR.", tool_calls=[call])
        return AIMessage("How can I help with your card?")


def send_to_customer(thread: str, words: str) -> None:
    print(f"{thread}: {words}", flush=True)


def pass_on(outcome: Outcome) -> None:
    send_to_customer(outcome.run.name, outcome.result["messages"][-1].text)


def main() -> None:
    parser = argparse.ArgumentParser(description="Chat with an agent that can make refunds.")
    parser.add_argument("thread")
    thread = parser.parse_args().thread
    config: RunnableConfig = {"configurable": {"thread_id": thread, "customer": "C-20418"}}

    with WaypostSaver() as saver:
        gate = GateMiddleware(interrupt_on={"refund": True})
        agent = create_agent(
            ScriptedModel(), [refund], middleware=[gate], checkpointer=saver, name="card-chat"
        )
        # The worker could as well be a process of its own.
        stop = threading.Event()
        worker = threading.Thread(target=lambda: work(agent, stop=stop, on_reply=pass_on))
        worker.start()
        try:
            for words in filter(None, map(str.strip, sys.stdin)):
                message: Any = {"messages": [("user", words)]}
                turn = agent.invoke(message, config, durability="sync", version="v2")
                for waiting in turn.interrupts:
                    print(f"officers: {waiting.value['waypost']} {waiting.value.get('url', '')}")
                reply = turn.value["messages"][-1].text
                send_to_customer(thread, reply + " An officer will check." * bool(turn.interrupts))
        finally:
            stop.set()
            worker.join()


if __name__ == "__main__":
    main()
