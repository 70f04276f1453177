"""One tool call of a model, from its claim to the report of what came of it."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, NoReturn, NotRequired, TypedDict

from waypost_client import errors, model_messages, values
from waypost_client.errors import ActionFailed, NotJSON
from waypost_client.outcomes import failure_text
from waypost_client.results import Claim
from waypost_client.routes import Routes
from waypost_client.unwinding import Unwind, Waiting, unwinding

logger = logging.getLogger("waypost_client")

_idempotency_key: ContextVar[str] = ContextVar("idempotency_key")


def idempotency_key() -> str:
    """Inside a gated tool: the key to pass on to the other system."""
    try:
        return _idempotency_key.get()
    except LookupError:
        raise RuntimeError("Only a gated tool has an idempotency key.") from None


class ToolCall(TypedDict):
    """A call that the framework has paused on, as it is saved."""

    id: str
    name: str
    params: Any
    key: NotRequired[str]
    # Why the model's arguments do not fit the tool. Nobody is asked about such a call.
    fault: NotRequired[str]
    # Set once the call may have happened, whatever the ledger has under its key.
    outcome_unknown: NotRequired[str]


class Permit:
    """Waypost's "go" or "done" for a call. A framework's gate uses it in place of the tool."""

    def __init__(self, routes: Routes, call: ToolCall, claim: Claim) -> None:
        self.call = call
        self.params: Any = call["params"] if claim.params is None else claim.params
        self.edit = model_messages.edit(call["params"], self.params)
        self.was_done = claim.status == "done"
        # Raised again later, since a framework may turn a tool's exception into text for the model.
        self.unwound: Unwind | None = None
        self._routes, self._claim = routes, claim
        self._is_spent = self.was_done

    async def use(self, body: Callable[[], Awaitable[Any]], to_json: Callable[[Any], Any]) -> Any:
        """Run the tool once, or replay its result. An `ActionFailed` has text for the model."""
        if self.was_done:
            return self._claim.result
        if self._is_spent:
            raise ActionFailed("This call did not run, because it has the id of another call.")
        self._is_spent = True
        token = _idempotency_key.set(self._claim.idempotency_key or "")
        try:
            returned = await body()
        except ActionFailed as failure:
            await self._fail(failure)
        except (Exception, asyncio.CancelledError) as error:
            name = self.call["name"]
            logger.error("The outcome of %s is unknown.", name, exc_info=error)
            self.unwound = Waiting(f"A person must record whether {name} happened.", error=error)
            if isinstance(error, Exception):
                raise self.unwound from error
            raise
        finally:
            _idempotency_key.reset(token)
        try:
            await self._report(values.round_trip(to_json(returned), "result"))
        except (ValueError, NotJSON, errors.Invalid, errors.TooLarge) as fault:
            logger.error("%s is recorded as done, with no result: %s", self.call["name"], fault)
            await self._report(None)
        return returned

    def for_model(self, result: Any, to_json: Callable[[Any], Any]) -> Any:
        """The result, or text for the model if there is no result or a reviewer made an edit."""
        if self.edit or result is None:
            return model_messages.done(to_json(result), self.call["params"], self.params)
        return result

    async def refuse(self, fault: str) -> NoReturn:
        """Record that the tool did not start, since the approved parameters do not fit it."""
        self._is_spent = True
        await self._fail(ActionFailed(f"The parameters do not fit the tool: {fault}"))

    async def close(self) -> None:
        """Report the action as failed if it was released but its tool never started."""
        if not self._is_spent:
            self._is_spent = True
            with suppress(ActionFailed):
                await self._fail(ActionFailed("The agent did not start the tool."))

    async def _fail(self, failure: ActionFailed) -> NoReturn:
        await self._report(error=failure_text(failure))
        raise ActionFailed(
            model_messages.refused(failure, self.call["params"], self.params)
        ) from failure

    async def _report(self, result: Any = None, error: str | None = None) -> None:
        try:
            with unwinding():
                await self._routes.report(self._claim.action_id, result, error=error)
        except Unwind as unwind:
            self.unwound = unwind
            raise


def faults_in(errors_found: list[Any]) -> str:
    """Pydantic's errors in one line, without the values, which the model has already."""
    return " ".join(
        f"{'.'.join(map(str, each['loc'])) or 'parameters'}: {each['msg']}."
        for each in errors_found
    )
