"""An OpenAI Agents SDK agent whose refund waits for a person. It needs no model key.

export WAYPOST_URL=http://127.0.0.1:8000 WAYPOST_KEY=...
python examples/openai_agents_refund.py   # exits while it waits; run it again once decided
"""

import json
from dataclasses import dataclass, field

from agents import Agent, RunContextWrapper, Runner, RunState, function_tool, set_tracing_disabled
from agents.testing import ModelCall, ModelStep, ScriptedModel, assistant_message, function_call
from agents.tool_context import ToolContext
from refund_desk import REFUND, Json, carry_out, main

from waypost_client import AsyncRun

set_tracing_disabled(True)  # the SDK would send each run to OpenAI


@dataclass
class Context:
    """Made anew in each process, so it may hold connections. None of it is saved."""

    results: dict[str, str] = field(default_factory=dict)


@function_tool(needs_approval=True)
def refund(context: ToolContext[Context], invoice: str, eur: float) -> str:
    """Refund an invoice."""
    return context.context.results[context.tool_call_id]  # `carry_out` has paid


def script(call: ModelCall) -> ModelStep:
    if output := call.input[-1].get("output"):
        return ModelStep(output=[assistant_message(output)])
    return ModelStep(output=[function_call("refund", REFUND, call_id="call-1")])


def make_agent() -> Agent[Context]:
    model = ScriptedModel([ModelStep.respond(script)])  # your model goes here
    return Agent("Refunds", instructions="Settle refund requests.", tools=[refund], model=model)


async def handle(run: AsyncRun) -> str:
    turn = await run.step("Model asked", start, run.input)
    while turn["calls"]:
        outcomes = {
            call["id"]: await carry_out(run, call["name"], call["arguments"])
            for call in turn["calls"]
        }
        turn = await run.step("Model told the outcome", carry_on, turn["state"], outcomes)
    return turn["output"]


async def start(request: str) -> Json:
    return await until_paused(make_agent(), request, Context())


async def carry_on(saved: Json, outcomes: dict[str, tuple[bool, str]]) -> Json:
    agent, context = make_agent(), Context()
    state = await RunState.from_json(agent, saved, context_override=RunContextWrapper(context))
    # Decisions come from Waypost on every load, so no saved approval has to survive it.
    for call in state.get_interruptions():
        assert call.call_id
        done, message = outcomes[call.call_id]
        if done:
            context.results[call.call_id] = message
            state.approve(call)
        else:
            state.reject(call, rejection_message=message)
    return await until_paused(agent, state)


async def until_paused(
    agent: Agent[Context], given: str | RunState[Context], context: Context | None = None
) -> Json:
    result = await Runner.run(agent, given, context=context)
    return {
        "output": result.final_output,
        "calls": [
            {"id": call.call_id, "name": call.name, "arguments": json.loads(call.arguments or "{}")}
            for call in result.interruptions
        ],
        "state": result.to_state().to_json(context_serializer=lambda context: {}),
    }


if __name__ == "__main__":
    main(handle, user_id="openai-agents-example")
