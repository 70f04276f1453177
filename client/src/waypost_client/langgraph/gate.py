"""Put a tool behind a claim, and ask an officer. Only Waypost's answer lets the graph go on."""

import functools
import inspect
import logging
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, NoReturn, TypeAlias, TypeVar, cast, overload

from langchain_core.tools import BaseTool, ToolException

from waypost_client import errors, values
from waypost_client.errors import ActionFailed, NotJSON, WaypostError
from waypost_client.langgraph.parameters import Arguments
from waypost_client.langgraph.tasks import Task, key_for, park
from waypost_client.outcomes import describe, failure_text
from waypost_client.results import Claim, Review
from waypost_client.run import LONGEST_LABEL
from waypost_client.runtime import complete

logger = logging.getLogger("waypost_client")

F = TypeVar("F", bound=Callable[..., Any] | BaseTool)
FromParams: TypeAlias = str | Callable[[dict[str, Any]], str] | None

_NO_LEASE = "The run waits for an officer's answer."
# What a model can be told, so that it tries something else or tells the customer.
_FOR_THE_MODEL = (errors.ActionRejected, errors.DryRun, errors.ParamsDiffer, ActionFailed)

_idempotency_key: ContextVar[str] = ContextVar("idempotency_key")


@overload
def gated(target: F, /) -> F: ...
@overload
def gated(
    *, name: str | None = None, summary: FromParams = None, key: FromParams = None
) -> Callable[[F], F]: ...
def gated(
    target: Any = None,
    /,
    *,
    name: str | None = None,
    summary: FromParams = None,
    key: FromParams = None,
) -> Any:
    """Run a function or a tool only when Waypost says go, and once. Until then the graph waits.

    `summary` and `key` are format strings over the parameters, or functions of them. Put it above
    `@tool` to have a rejection reach the model as the tool's error.
    """
    if target is None:
        return functools.partial(gated, name=name, summary=summary, key=key)
    if not isinstance(target, BaseTool):
        if not callable(target):
            raise TypeError('Write @gated, or name its options: @gated(name="refund").')
        return _Gate(name or target.__name__, summary, key).around(target)
    gate = _Gate(name or target.name, summary, key, tool=target)
    bodies = {part: body for part in ("func", "coroutine") if (body := getattr(target, part, None))}
    if not bodies:
        raise TypeError("Gate a tool made by @tool, or the function that this tool calls.")
    changes: dict[str, Any] = {part: gate.around(body) for part, body in bodies.items()}
    changes["handle_tool_error"] = target.handle_tool_error or True
    return target.model_copy(update=changes)


def idempotency_key() -> str:
    """Inside a gated function: the key to pass on to the other system."""
    try:
        return _idempotency_key.get()
    except LookupError:
        raise RuntimeError("Only a gated function has an idempotency key.") from None


def ask(question: str, *, summary: str | None = None) -> str | None:
    """An officer's answer, or None if they approved without one. Until then the graph waits."""
    return complete(_ask(Task(is_async=False), question, summary))


async def aask(question: str, *, summary: str | None = None) -> str | None:
    """As `ask`, for an async node."""
    return await _ask(Task(is_async=True), question, summary)


async def _ask(task: Task, question: str, summary: str | None) -> str | None:
    question, invocation = question.strip(), task.invocation
    call = task.count("question", question)
    places = await task.saved_places()
    wording = 1

    async def request(lease: str | None) -> Review:
        with invocation.changing_lease():
            review = await task.threads.routes.request_review(
                invocation.run_id,
                summary or question[:LONGEST_LABEL],
                question=question,
                key=key_for("question", places, call, wording),
                lease=lease,
            )
            if review.status != "approved":
                invocation.lease = None
        return review

    while True:
        review = await invocation.under_lease(task.threads.runtime, request)
        if review.status != "approved":
            park("A question needs an answer.", review)
        if (review.question or "").split() == question.split():
            break
        wording += 1  # that answer was to another question, asked at the same point
    if invocation.lease is None:
        # The run is ready now, and whoever takes its lease goes on from here.
        park(_NO_LEASE)
    return review.answer


@dataclass(frozen=True)
class _Gate:
    name: str
    summary: FromParams
    key: FromParams
    tool: BaseTool | None = None

    def around(self, function: F) -> F:
        body = cast(Callable[..., Any], function)
        if inspect.isgeneratorfunction(body) or inspect.isasyncgenfunction(body):
            raise TypeError("A generator does its work after it returns, so it cannot be gated.")

        @functools.wraps(body)
        def call(*args: Any, **kwargs: Any) -> Any:
            return complete(self._call(Task(is_async=False), body, Arguments(body, args, kwargs)))

        @functools.wraps(body)
        async def call_async(*args: Any, **kwargs: Any) -> Any:
            return await self._call(Task(is_async=True), body, Arguments(body, args, kwargs))

        return cast(F, call_async if inspect.iscoroutinefunction(body) else call)

    async def _call(self, task: Task, function: Callable[..., Any], arguments: Arguments) -> Any:
        try:
            result = await self._act(task, function, arguments)
        except _FOR_THE_MODEL as refusal:
            if self.tool:
                raise ToolException(str(refusal)) from refusal
            raise
        wants_pair = self.tool and self.tool.response_format == "content_and_artifact"
        return tuple(result) if wants_pair and isinstance(result, list) else result

    async def _act(self, task: Task, function: Callable[..., Any], arguments: Arguments) -> Any:
        params, routes, invocation = arguments.params, task.threads.routes, task.invocation
        key = _fill(self.key, params)
        call = None if key else task.count(self.name, params)
        places = await task.saved_places()
        key = key or key_for(self.name, places, call)
        summary = (_fill(self.summary, params) or "")[:LONGEST_LABEL] or None

        async def claim_under(lease: str | None) -> Claim:
            if lease is None:
                park(_NO_LEASE)
            return await routes.claim(
                invocation.run_id, self.name, params, key=key, lease=lease, summary=summary
            )

        try:
            claim = await invocation.under_lease(task.threads.runtime, claim_under)
        except (errors.OutcomeUnknown, errors.ActionInProgress):
            self._await_outcome()
        if claim.status == "waiting":
            park(f"The action {self.name} needs approval.", claim.review)
        if claim.status == "done":
            return claim.result

        token = _idempotency_key.set(claim.idempotency_key or "")
        try:
            approved = arguments.approved(claim.params)
            returned = await task.threads.runtime.resolve(
                function(*approved.args, **approved.kwargs)
            )
        except ActionFailed as failure:
            await routes.report(claim.action_id, error=failure_text(failure))
            raise
        except Exception as error:
            logger.error("The outcome of %s is unknown: %s", self.name, describe(error))
            # Claiming again shows that the lease is still ours, so that we take it from nobody.
            try:
                await invocation.under_lease(task.threads.runtime, claim_under)
            except errors.ActionInProgress:
                await task.end_lease()
            except WaypostError as refusal:
                logger.warning("Could not hand %s to a person: %s", self.name, refusal)
            self._await_outcome()
        finally:
            _idempotency_key.reset(token)
        return await self._report(task, claim, returned)

    async def _report(self, task: Task, claim: Claim, returned: Any) -> Any:
        """Raises nothing that a node could catch, and so take for a reason to act again."""
        routes = task.threads.routes
        try:
            try:
                result = values.round_trip(returned, f"In action {self.name!r}, result")
                await routes.report(claim.action_id, result)
            except (NotJSON, errors.Invalid, errors.TooLarge) as fault:
                logger.error("%s It is recorded as done, and a replay will get None.", fault)
                await routes.report(claim.action_id)
                return returned
        except WaypostError as error:
            logger.error("%s was done, but that could not be recorded: %s", self.name, error)
            self._await_outcome()
        return result

    def _await_outcome(self) -> NoReturn:
        park(f"A person must record whether {self.name} happened.")


def _fill(template: FromParams, params: dict[str, Any]) -> str | None:
    if template is None:
        return None
    return template.format_map(params) if isinstance(template, str) else template(params)
