"""A Pydantic AI agent whose refund waits for a person. It needs no model key.

export WAYPOST_URL=http://127.0.0.1:8000 WAYPOST_KEY=...
python examples/pydantic_ai_refund.py   # exits while it waits; run it again once decided
"""

import pydantic_ai
from pydantic import PositiveFloat
from pydantic_ai import Agent
from pydantic_ai.messages import ModelMessage, ModelResponse, TextPart, ToolCallPart, ToolReturnPart
from pydantic_ai.models.function import AgentInfo, FunctionModel
from refund_desk import REFUND, main, pay_refund, scripted_reply

from waypost_client import Waypost
from waypost_client.pydantic_ai import Gate, idempotency_key

pydantic_ai.BANNER_ENABLED = False  # the banner asks the internet for a newer version


def script(messages: list[ModelMessage], info: AgentInfo) -> ModelResponse:
    last = messages[-1].parts[-1]
    if words := scripted_reply(str(getattr(last, "content", "")), isinstance(last, ToolReturnPart)):
        return ModelResponse([TextPart(words)])
    return ModelResponse([ToolCallPart("refund", REFUND)])


model = FunctionModel(script)  # your model goes here
agent = Agent(model, name="Refunds", instructions="Settle refund requests.")


@agent.tool_plain(requires_approval=True)
def refund(invoice: str, eur: PositiveFloat) -> str:
    """Refund an invoice."""
    return pay_refund(invoice, eur, idempotency_key())


if __name__ == "__main__":
    gate = Gate(Waypost(), agent, summaries={"refund": "Refund invoice {invoice}"})
    main(gate, user_id="pydantic-ai-example")
