"""A gate for Pydantic AI's agents. It needs the extra `pydantic-ai`."""

import json
from dataclasses import dataclass, replace
from typing import Any, get_args

from pydantic import TypeAdapter, ValidationError
from pydantic_ai import (
    ApprovalRequired,
    DeferredToolRequests,
    DeferredToolResults,
    ModelRetry,
    RunContext,
    ToolApproved,
    ToolDenied,
    ToolFailed,
    ToolReturn,
    UserError,
)
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.exceptions import ContentFilterError, ModelRequestRejectedError
from pydantic_ai.messages import (
    ModelMessagesTypeAdapter,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.toolsets import AbstractToolset, ToolsetTool, WrapperToolset

from waypost_client import values
from waypost_client.conversation import Answer, Framework, Turn, TurnResult
from waypost_client.errors import ActionFailed
from waypost_client.gates import AgentGate, AsyncAgentGate
from waypost_client.tool_calls import Permit, ToolCall, faults_in, idempotency_key

__all__ = ["AsyncGate", "Gate", "idempotency_key"]

_PROMPT = TypeAdapter(UserPromptPart)
_RETURN: TypeAdapter[ToolReturn[Any]] = TypeAdapter(ToolReturn)


class _Answers:
    """What Waypost said of each paused call. A later call with the same id gets nothing."""

    def __init__(self, turn: Turn) -> None:
        self.turn = turn
        self._paused = {call["id"]: call["name"] for call in turn.calls}

    def forget(self) -> None:
        self._paused = {}

    def of(self, context: RunContext[Any], name: str) -> Answer | None:
        """Raises for a call that something other than Waypost has approved."""
        if self._paused.get(context.tool_call_id or "") != name:
            raise UserError(f"The agent itself approved {name}. Leave approvals to Waypost's Gate.")
        return self.turn.answers.get(context.tool_call_id or "")


@dataclass
class _GatedTools(WrapperToolset[Any]):
    answers: _Answers

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> Any:
        if not ctx.tool_call_approved:
            return await super().call_tool(name, tool_args, ctx, tool)
        permit = self.answers.of(ctx, name)
        if not isinstance(permit, Permit):
            raise ApprovalRequired

        async def start() -> Any:
            try:
                return await self.wrapped.call_tool(name, tool_args, ctx, tool)
            except ToolFailed as failure:
                # `ToolFailed` is a definite failure, whereas `ModelRetry` may be a timeout.
                raise ActionFailed(failure.message) from failure

        try:
            result = await permit.use(start, _to_json)
        except ActionFailed as failure:
            raise ToolFailed(str(failure)) from failure
        if permit.was_done:
            result = _from_json(result)
        if isinstance(result, ToolReturn):
            return replace(result, return_value=permit.for_model(result.return_value, _to_json))
        return permit.for_model(result, _to_json)


@dataclass
class _Gating(AbstractCapability[Any]):
    answers: _Answers

    def get_wrapper_toolset(self, toolset: AbstractToolset[Any]) -> AbstractToolset[Any]:
        return _GatedTools(toolset, self.answers)

    async def wrap_tool_validate(
        self, ctx: RunContext[Any], *, call: ToolCallPart, tool_def: Any, args: Any, handler: Any
    ) -> Any:
        if not ctx.tool_call_approved:
            return await handler(args)
        permit = self.answers.of(ctx, call.tool_name)
        if not isinstance(permit, Permit) or permit.was_done:
            try:
                return await handler(args)
            except (ValidationError, ModelRetry, ToolFailed):
                return {}  # the tool will not run now, and its validator may know that it has run
        try:
            return await handler(values.dump(permit.params).decode())
        except ValidationError as error:
            fault = faults_in(error.errors())
        except (ModelRetry, ToolFailed) as error:
            fault = error.message
        try:
            await permit.refuse(fault)
        except ActionFailed as failure:
            raise ToolFailed(str(failure)) from failure

    async def before_model_request(self, ctx: RunContext[Any], request_context: Any) -> Any:
        self.answers.forget()
        if any(isinstance(part, ToolReturnPart) for part in ctx.messages[-1].parts):
            await self.answers.turn.save_progress(_history_to_json(ctx.messages))
        return request_context


class _PydanticAI(Framework):
    format = "pydantic-ai 1"
    reserved_options = ("message_history", "conversation", "deferred_tool_results", "user_prompt")
    message_refusals = (ContentFilterError, ModelRequestRejectedError)

    def message_to_json(self, message: Any) -> Any:
        try:
            prompt = _PROMPT.validate_python({"content": message})
        except ValidationError as error:
            raise TypeError(
                "A message is text, or a list of Pydantic AI's user content."
            ) from error
        return _PROMPT.dump_python(prompt, mode="json")["content"]

    async def advance(self, turn: Turn) -> TurnResult:
        options = dict(turn.options)
        options["capabilities"] = [*options.get("capabilities", []), _Gating(_Answers(turn))]
        output_type = options.get("output_type") or self.agent.output_type
        if not _may_pause(output_type):
            options["output_type"] = [output_type, DeferredToolRequests]
        result = await self.agent.run(
            _prompt(turn.new_messages),
            message_history=ModelMessagesTypeAdapter.validate_python(_plain(turn.messages)),
            deferred_tool_results=_results(turn) if turn.calls else None,
            **options,
        )
        messages, output = _history_to_json(result.all_messages()), result.output
        if not isinstance(output, DeferredToolRequests):
            return TurnResult(messages, output=output, reply=_to_json(output))
        for call in output.calls:
            raise UserError(f"{call.tool_name} is an external tool, which nothing here would run.")
        return TurnResult(messages, [_tool_call(call) for call in output.approvals])


def _may_pause(output_type: Any) -> bool:
    if isinstance(output_type, list | tuple):
        return any(map(_may_pause, output_type))
    return DeferredToolRequests in (output_type, *get_args(output_type))


def _prompt(messages: list[Any]) -> Any:
    contents = [_PROMPT.validate_python({"content": _plain(each)}).content for each in messages]
    if len(contents) <= 1:
        return contents[0] if contents else None
    return [part for each in contents for part in ([each] if isinstance(each, str) else each)]


def _results(turn: Turn) -> DeferredToolResults:
    """Pydantic AI wants all calls answered, so one that still waits is let in to pause again."""
    results = DeferredToolResults()
    for call in turn.calls:
        answer = turn.answers.get(call["id"])
        is_refused = isinstance(answer, str)
        results.approvals[call["id"]] = ToolDenied(str(answer)) if is_refused else ToolApproved()
    return results


def _tool_call(call: ToolCallPart) -> ToolCall:
    params = values.load(call.args_as_json_str().encode())
    return ToolCall(id=call.tool_call_id, name=call.tool_name, params=params)


def _to_json(result: Any) -> Any:
    if isinstance(result, ToolReturn):
        return _RETURN.dump_python(result, mode="json")
    return _RETURN.dump_python(ToolReturn(result), mode="json")["return_value"]


def _from_json(result: Any) -> Any:
    is_whole = isinstance(result, dict) and result.get("kind") == "tool-return"
    return _RETURN.validate_python(_plain(result if is_whole else {"return_value": result}))


def _plain(saved: Any) -> Any:
    """Convert to plain floats. Pydantic's JSON parser refuses some text that a state may hold."""
    return json.loads(values.dump(saved))


def _history_to_json(messages: list[Any]) -> list[Any]:
    history: list[Any] = ModelMessagesTypeAdapter.dump_python(messages, mode="json")
    return history


class Gate(AgentGate):
    """An agent whose approvals Waypost decides. It blocks, as `Agent.run_sync` does."""

    framework = _PydanticAI


class AsyncGate(AsyncAgentGate):
    """An agent whose approvals Waypost decides."""

    framework = _PydanticAI
