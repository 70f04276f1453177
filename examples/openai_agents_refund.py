"""An OpenAI Agents SDK agent whose refund waits for a person. It needs no model key.

export WAYPOST_URL=http://127.0.0.1:8000 WAYPOST_KEY=...
python examples/openai_agents_refund.py   # exits while it waits; run it again once decided
"""

from agents import Agent, function_tool, set_tracing_disabled
from agents.testing import ModelCall, ModelStep, ScriptedModel, assistant_message, function_call
from pydantic import PositiveFloat
from refund_desk import REFUND, main, pay_refund, scripted_reply

from waypost_client import Waypost
from waypost_client.openai_agents import Gate, gated, idempotency_key

set_tracing_disabled(True)  # the SDK would send each run to OpenAI


@gated
@function_tool
def refund(invoice: str, eur: PositiveFloat) -> str:
    """Refund an invoice."""
    return pay_refund(invoice, eur, idempotency_key())


def script(call: ModelCall) -> ModelStep:
    model.enqueue(ModelStep.respond(script))
    last = call.input[-1]
    if words := scripted_reply(last.get("output") or last["content"], "output" in last):
        return ModelStep(output=[assistant_message(words)])
    return ModelStep(output=[function_call("refund", REFUND, call_id=f"call-{len(call.input)}")])


model = ScriptedModel([ModelStep.respond(script)])  # your model goes here
agent = Agent("Refunds", instructions="Settle refund requests.", tools=[refund], model=model)

if __name__ == "__main__":
    gate = Gate(Waypost(), agent, summaries={"refund": "Refund invoice {invoice}"})
    main(gate, user_id="openai-agents-example")
