"""A Pydantic AI agent whose refund waits for a person. It needs no model key.

export WAYPOST_URL=http://127.0.0.1:8000 WAYPOST_KEY=...
python examples/pydantic_ai_refund.py   # exits while it waits; run it again once decided
"""

import pydantic_ai
from pydantic_ai import Agent, DeferredToolRequests, DeferredToolResults, RunContext, ToolDenied
from pydantic_ai.agent import AgentRunResult
from pydantic_ai.messages import (
    ModelMessage,
    ModelMessagesTypeAdapter,
    ModelResponse,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
)
from pydantic_ai.models.function import AgentInfo, FunctionModel
from refund_desk import REFUND, Json, carry_out, main

from waypost_client import AsyncRun

pydantic_ai.BANNER_ENABLED = False  # the banner asks the internet for a newer version


def script(messages: list[ModelMessage], info: AgentInfo) -> ModelResponse:
    if isinstance(last := messages[-1].parts[-1], ToolReturnPart):
        return ModelResponse([TextPart(str(last.content))])
    return ModelResponse([ToolCallPart("refund", REFUND)])


agent = Agent(
    FunctionModel(script),  # your model goes here
    instructions="Settle refund requests.",
    output_type=[str, DeferredToolRequests],
)


@agent.tool(requires_approval=True)
def refund(context: RunContext[object], invoice: str, eur: float) -> str:
    """Refund an invoice."""
    return context.tool_call_metadata["result"]  # `carry_out` has paid


async def handle(run: AsyncRun) -> str:
    turn = await run.step("Model asked", start, run.input)
    while turn["calls"]:
        results = DeferredToolResults()
        for call in turn["calls"]:
            done, message = await carry_out(run, call["name"], call["arguments"])
            results.approvals[call["id"]] = done or ToolDenied(message)
            results.metadata[call["id"]] = {"result": message}
        turn = await run.step("Model told the outcome", carry_on, turn["messages"], results)
    return turn["output"]


async def start(request: str) -> Json:
    return to_save(await agent.run(request))


async def carry_on(saved: list[Json], results: DeferredToolResults) -> Json:
    history = ModelMessagesTypeAdapter.validate_python(saved)
    return to_save(await agent.run(message_history=history, deferred_tool_results=results))


def to_save(result: AgentRunResult[object]) -> Json:
    paused = result.output if isinstance(result.output, DeferredToolRequests) else None
    return {
        "output": None if paused else result.output,
        "calls": [
            {"id": call.tool_call_id, "name": call.tool_name, "arguments": call.args_as_dict()}
            for call in (paused.approvals if paused else [])
        ],
        "messages": ModelMessagesTypeAdapter.dump_python(result.all_messages(), mode="json"),
    }


if __name__ == "__main__":
    main(handle, user_id="pydantic-ai-example")
