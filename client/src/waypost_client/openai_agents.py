"""A gate for agents of the OpenAI Agents SDK. It needs the extra `openai-agents`."""

import asyncio
import copy
import inspect
import json
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import Any

import jsonschema
from agents import (
    Agent,
    FunctionTool,
    InputGuardrailTripwireTriggered,
    ItemHelpers,
    ModelSettings,
    RunContextWrapper,
    RunHooks,
    Runner,
    RunResult,
    RunState,
    ToolApprovalItem,
    UserError,
)
from agents.function_schema import function_schema
from agents.tool_context import ToolContext
from openai import BadRequestError
from pydantic import ValidationError
from pydantic_core import to_jsonable_python

from waypost_client import values
from waypost_client.conversation import Answer, Framework, Turn, TurnResult
from waypost_client.errors import ActionFailed
from waypost_client.gates import AgentGate, AsyncAgentGate
from waypost_client.tool_calls import Permit, ToolCall, faults_in, idempotency_key

__all__ = ["AsyncGate", "Gate", "gated", "idempotency_key"]

_answers: ContextVar[dict[str, Answer]] = ContextVar("answers")


def gated(tool: FunctionTool) -> FunctionTool:
    """A copy of a function tool that runs only when Waypost says go, and once."""
    if not isinstance(tool, FunctionTool):
        raise TypeError("Put @gated above @function_tool.")
    if tool.output_json_schema is not None:
        raise TypeError("A gated tool may have to answer in words, so it takes no output schema.")
    gated_tool = copy.copy(tool)
    gated_tool.on_invoke_tool = _GatedInvoker(tool)
    gated_tool.needs_approval = True
    # The SDK would tell the model that a tool which timed out has failed. It may have paid.
    gated_tool.timeout_seconds = None
    return gated_tool


class _InvalidParams(Exception):
    """Parameters that the tool cannot be called with."""


class _GatedInvoker:
    """It calls the tool's function itself, since the SDK would turn any error into a result."""

    def __init__(self, tool: FunctionTool) -> None:
        self._tool = tool
        self._function: Any = getattr(tool, "__wrapped__", None)
        if self._function and not inspect.isroutine(self._function):
            raise TypeError("Gate a tool made from a function or a method, not from an object.")
        self._schema = self._function and function_schema(
            self._function, use_docstring_info=False, strict_json_schema=False
        )

    async def __call__(self, context: ToolContext[Any], arguments: str) -> Any:
        permit = _answers.get({}).get(_call_id(context.agent, context.tool_call_id))
        if not isinstance(permit, Permit) or permit.call["name"] != context.qualified_tool_name:
            raise UserError(f"{self._tool.name} is gated. Run its agent with Waypost's Gate.")
        try:
            if not permit.was_done:
                try:
                    start = self.prepare(permit.params)
                except _InvalidParams as fault:
                    await permit.refuse(str(fault))
            timeout = self._tool.timeout_seconds
            result = await permit.use(lambda: asyncio.wait_for(start(context), timeout), _to_json)
        except ActionFailed as failure:
            return str(failure)
        return permit.for_model(result, _to_json)

    def prepare(self, params: Any) -> Callable[[ToolContext[Any]], Awaitable[Any]]:
        """The call with these parameters, ready to start. Raises `_InvalidParams`."""
        if not isinstance(params, dict):
            raise _InvalidParams("They must be a JSON object.")
        text = values.dump(params).decode()
        if not self._schema:
            try:
                jsonschema.validate(json.loads(text), self._tool.params_json_schema)
            except jsonschema.ValidationError as error:
                raise _InvalidParams(f"{error.json_path}: {error.message}.") from error
            return lambda context: self._tool.on_invoke_tool(_with_arguments(context, text), text)
        # The SDK ignores these, so a misspelt edit would run with the parameter's default.
        if unknown := params.keys() - self._tool.params_json_schema.get("properties", {}).keys():
            raise _InvalidParams(f"It has no parameter {', '.join(sorted(unknown))}.")
        try:
            parsed = self._schema.params_pydantic_model.model_validate_json(text)
        except ValidationError as error:
            raise _InvalidParams(faults_in(error.errors())) from error
        args, kwargs = self._schema.to_call_args(parsed)
        takes_context = self._schema.takes_context

        async def start(context: ToolContext[Any]) -> Any:
            first = [_with_arguments(context, text)] if takes_context else []
            if inspect.iscoroutinefunction(self._function):
                return await self._function(*first, *args, **kwargs)
            returned = await asyncio.to_thread(self._function, *first, *args, **kwargs)
            return await returned if inspect.isawaitable(returned) else returned

        return start


class _Progress(RunHooks[Any]):
    """The app's own hooks, and a save before each model call that follows a tool's result."""

    def __init__(self, agent: Agent[Any], turn: Turn) -> None:
        self._agent, self._turn = agent, turn
        self._own: RunHooks[Any] = turn.options.get("hooks") or RunHooks()
        for name in dir(RunHooks):
            if name.startswith("on_") and name != "on_llm_start":
                setattr(self, name, getattr(self._own, name))

    async def on_llm_start(
        self,
        context: RunContextWrapper[Any],
        agent: Agent[Any],
        system_prompt: str | None,
        input_items: list[Any],
    ) -> None:
        config = self._turn.options.get("run_config") or {}
        settings = config if isinstance(config, dict) else vars(config)
        # Only the first agent can go on from a history alone, and a filter may have cut it short.
        is_whole = agent is self._agent and not settings.get("call_model_input_filter")
        if is_whole and _ends_on_a_result(input_items):
            await self._turn.save_progress(_to_json(input_items))
        await self._own.on_llm_start(context, agent, system_prompt, input_items)


class _OpenAIAgents(Framework):
    format = "openai-agents 1"
    reserved_options = (
        "session",
        "conversation_id",
        "previous_response_id",
        "auto_previous_response_id",
    )
    message_refusals = (InputGuardrailTripwireTriggered, BadRequestError)

    def message_to_json(self, message: Any) -> Any:
        given = _to_json(message)
        is_items = isinstance(given, list) and all(isinstance(each, dict) for each in given)
        if not (is_items or isinstance(message, str)):
            raise TypeError("A message is text, or a list of the SDK's input items.")
        return given

    async def advance(self, turn: Turn) -> TurnResult:
        agent, options = self.agent, dict(turn.options)
        new_items = [
            item for each in turn.new_messages for item in ItemHelpers.input_to_new_input_list(each)
        ]
        given: Any = [*turn.messages, *new_items]
        is_taken = True
        if turn.calls:
            given = await self._answered(turn, options.pop("context", None))
            try:
                if new_items:
                    given.add_input(new_items)
            except UserError:
                is_taken = False  # this run ends with its tools, so the messages start the next
        elif not new_items and agent.reset_tool_choice and agent.model_settings.tool_choice:
            # The run goes on after a tool, which must not be forced on the model a second time.
            agent = agent.clone(
                model_settings=agent.model_settings.resolve(ModelSettings(tool_choice="auto"))
            )
        options["hooks"] = _Progress(agent, turn)
        token = _answers.set(turn.answers)
        try:
            result = await Runner.run(agent, given, **options)
        finally:
            _answers.reset(token)
        return _reached(result, is_taken)

    async def _answered(self, turn: Turn, context: Any) -> RunState[Any]:
        """Load the paused run and apply Waypost's decisions, which are never stored in the
        state."""
        override = context if isinstance(context, RunContextWrapper) else RunContextWrapper(context)
        state = await RunState.from_json(self.agent, turn.paused, context_override=override)
        for item in state.get_interruptions():
            match turn.answers.get(_call_id(item.agent, item.call_id)):
                case Permit():
                    state.approve(item)
                case str(refusal):
                    state.reject(item, rejection_message=refusal)
        return state


def _reached(result: RunResult, took_new_messages: bool) -> TurnResult:
    messages = _to_json(result.to_input_list(mode="normalized"))
    if not result.interruptions:
        output = result.final_output
        reply = _to_json(output)
        return TurnResult(messages, output=output, reply=reply, took_new_messages=took_new_messages)
    calls = [_tool_call(item) for item in result.interruptions]
    state = result.to_state()
    if state.pending_input:
        state.clear_pending_input()
        took_new_messages = False
    paused = _without_contexts(state.to_json(context_serializer=lambda context: {}))
    return TurnResult(messages, calls, paused, took_new_messages=took_new_messages)


def _without_contexts(saved: Any) -> Any:
    """A context may hold secrets. The SDK saves any that is a dict, for each nested agent too."""
    if isinstance(saved, list):
        return [_without_contexts(each) for each in saved]
    if not isinstance(saved, dict):
        return saved
    emptied: dict[str, Any] = {"context": {}} if {"context", "context_meta"} <= saved.keys() else {}
    return {name: _without_contexts(each) for name, each in (saved | emptied).items()}


def _tool_call(item: ToolApprovalItem) -> ToolCall:
    name = item.qualified_name
    invokers = [
        tool.on_invoke_tool
        for tool in item.agent.tools
        if isinstance(tool, FunctionTool) and tool.qualified_name == name
    ]
    if not (name and invokers and isinstance(invokers[-1], _GatedInvoker)):
        raise UserError(f"{name} needs approval, but is not gated. Put @gated above the tool.")
    call = ToolCall(id=_call_id(item.agent, item.call_id), name=name, params=None)
    try:
        call["params"] = values.load((item.arguments or "{}").encode("utf-8", "backslashreplace"))
        invokers[-1].prepare(call["params"])
    except (ValueError, _InvalidParams) as fault:
        call["params"], call["fault"] = item.arguments, str(fault)
    return call


def _call_id(agent: Any, call_id: str | None) -> str:
    """Agents that are tools of another agent have models of their own, and so may share an id."""
    return f"{getattr(agent, 'name', '')}/{call_id}"


def _with_arguments(context: ToolContext[Any], arguments: str) -> ToolContext[Any]:
    context = copy.copy(context)
    context.tool_arguments = arguments
    return context


def _ends_on_a_result(items: list[Any]) -> bool:
    return bool(items) and str(items[-1].get("type")).endswith("_output")


def _to_json(value: Any) -> Any:
    return to_jsonable_python(value, fallback=str)


class Gate(AgentGate):
    """An agent whose `@gated` tools wait for Waypost. It blocks, as `Runner.run_sync` does."""

    framework = _OpenAIAgents


class AsyncGate(AsyncAgentGate):
    """An agent whose `@gated` tools wait for Waypost."""

    framework = _OpenAIAgents
