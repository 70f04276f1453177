"""The gate as middleware for LangChain's `create_agent`."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeAlias

from langchain.agents.middleware import (
    AgentMiddleware,
    HumanInTheLoopMiddleware,
    InterruptOnConfig,
    ToolCallRequest,
)
from langchain_core.messages import ToolMessage
from langgraph.runtime import get_runtime
from langgraph.types import Command

from waypost_client import values
from waypost_client.errors import ActionFailed
from waypost_client.langgraph import schemas
from waypost_client.langgraph.actions import FOR_THE_MODEL, GatedAction, key_in_thread
from waypost_client.langgraph.gate import is_gated
from waypost_client.langgraph.questions import answer_to
from waypost_client.langgraph.recording import Recorded
from waypost_client.langgraph.tasks import Task
from waypost_client.langgraph.tool_results import ToolUse
from waypost_client.runtime import complete

Answer: TypeAlias = ToolMessage | Command[Any]

_NO_ANSWER = "The officer approved, and gave no answer."


class GateMiddleware(AgentMiddleware[Any, Any, Any]):
    """Takes the place of `HumanInTheLoopMiddleware`. Officers decide in Waypost, as policy asks.

    A tool in `interrupt_on` runs only when Waypost says go, and once.
    """

    def __init__(
        self,
        interrupt_on: dict[str, bool | InterruptOnConfig],
        *,
        description_prefix: str | None = None,
    ) -> None:
        super().__init__()
        self.interrupt_on = HumanInTheLoopMiddleware[Any, Any, Any](interrupt_on).interrupt_on
        self.description_prefix = description_prefix

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Answer]
    ) -> Answer:
        return complete(self._call(request, handler, is_async=False))

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Answer]]
    ) -> Answer:
        return await self._call(request, handler, is_async=True)

    async def _call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any], *, is_async: bool
    ) -> Any:
        call = request.tool_call
        config = None if is_gated(request.tool) else self.interrupt_on.get(call["name"])
        task = Task(is_async=is_async) if config else None
        if not (config and task and _applies(config, request, task)):
            return await handler(request) if is_async else handler(request)
        if call["id"] is None:
            raise ValueError(f"The model's call of {call['name']} has no id, so it cannot wait.")
        task.tool_call_id = call["id"]
        use = (
            ToolUse.of(request.tool, call["id"])
            if request.tool
            else ToolUse(call["name"], call["id"])
        )
        try:
            params = schemas.params_of(request.tool, call["args"]) if request.tool else call["args"]
        except ActionFailed as fault:
            return use.error(str(fault))
        description = self._description(config, request)
        allowed = config["allowed_decisions"]
        if "respond" in allowed and not {"approve", "edit"} & set(allowed):
            question = description or _as_question(use.name, params)
            return use.answer(Recorded(await answer_to(task, question, None) or _NO_ANSWER), {}, {})

        async def perform(approved: Any) -> Any:
            edited = _edited(request, params, approved, allowed)
            return _result_of(await task.threads.runtime.resolve(handler(edited)), use)

        key = await key_in_thread(task, use.name, params)
        action = GatedAction(task, use.name, key, params, description, use)
        try:
            return use.answer(await action.run(perform), params, action.ran)
        except FOR_THE_MODEL as error:
            return use.error(action.for_model(error))

    def _description(self, config: InterruptOnConfig, request: ToolCallRequest) -> str | None:
        description = config.get("description")
        if callable(description):
            return description(request.tool_call, request.state, get_runtime())
        if description is None and self.description_prefix:
            return f"{self.description_prefix}: {request.tool_call['name']}"
        return description


def _applies(config: InterruptOnConfig, request: ToolCallRequest, task: Task) -> bool:
    """A call that has been claimed stays behind the gate, whatever `when` says the next time."""
    call = request.tool_call["name"], request.tool_call["id"]
    was_claimed = any((note.tool, note.call_id) == call for note in task.invocation.notes)
    return was_claimed or "when" not in config or config["when"](request)


def _as_question(name: str, params: Mapping[str, Any]) -> str:
    match list(params.values()):
        case [str(text)] if text.strip():
            return text
    return f"{name} {values.dump(params).decode()}"


def _edited(
    request: ToolCallRequest, asked: dict[str, Any], approved: Any, allowed: list[Any]
) -> ToolCallRequest:
    """The request as it was approved. Raises `ActionFailed` if it may not run like that."""
    if values.same(asked, approved):
        if "approve" not in allowed:
            raise ActionFailed("The app does not let this tool run on a plain approval.")
        return request
    if "edit" not in allowed:
        raise ActionFailed("The app does not let this tool run with edited parameters.")
    if not isinstance(approved, dict):
        raise ActionFailed("The parameters must be a JSON object.")
    changes = {name: approved[name] for name in schemas.edited_names(asked, approved)}
    dropped = {name: asked[name] for name in asked.keys() - approved.keys()}
    if tool := request.tool:
        schemas.checked_edit(tool, asked, approved)
        changes, dropped = schemas.as_input(tool, changes), schemas.as_input(tool, dropped)
    # The others stay as the model gave them, so that no validator works on a value twice.
    args = {k: v for k, v in request.tool_call["args"].items() if k not in dropped} | changes
    return request.override(tool_call={**request.tool_call, "args": args})


def _result_of(answer: Any, use: ToolUse) -> Any:
    """What the tool's function returned, so that the ledger reads as it does with `@gated`."""
    if not isinstance(answer, ToolMessage):
        return answer
    if answer.status == "error":
        # The tool's error handler hid the exception, so the action's outcome is unknown.
        raise RuntimeError(answer.text)
    if answer.additional_kwargs or answer.response_metadata:
        return answer
    if use.returns_pair:
        return answer.content, answer.artifact
    return answer.content if answer.artifact is None else answer
