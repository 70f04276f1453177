"""One action of a running graph: claim it, do it if Waypost says go, and record what came of it."""

import logging
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, NoReturn, TypeAlias

from langgraph.errors import GraphInterrupt

from waypost_client import errors, model_messages, values
from waypost_client.errors import ActionFailed, WaypostError
from waypost_client.langgraph import recording
from waypost_client.langgraph.notes import Note
from waypost_client.langgraph.pauses import NO_LEASE, park
from waypost_client.langgraph.recording import Recorded, ResultLost
from waypost_client.langgraph.tasks import Task, key_for
from waypost_client.langgraph.tool_results import ToolUse
from waypost_client.outcomes import describe, failure_text
from waypost_client.results import Claim
from waypost_client.run import LONGEST_LABEL

logger = logging.getLogger("waypost_client")

Perform: TypeAlias = Callable[[Any], Awaitable[Any]]

FOR_THE_MODEL = (*model_messages.REFUSALS, ResultLost)

_idempotency_key: ContextVar[str] = ContextVar("idempotency_key")


def idempotency_key() -> str:
    """Inside a gated function: the key to pass on to the other system."""
    try:
        return _idempotency_key.get()
    except LookupError:
        raise RuntimeError("Only a gated function has an idempotency key.") from None


async def key_in_thread(task: Task, name: str, content: Any) -> str:
    call = task.count(name, content)
    return key_for(name, await task.saved_positions(), call)


@dataclass
class GatedAction:
    """`ran` is what was released, once that is known. A reviewer may have edited `params`."""

    task: Task
    name: str
    key: str
    params: dict[str, Any]
    summary: str | None
    use: ToolUse | None
    ran: Any = None

    async def run(self, perform: Perform) -> Recorded:
        """Call `perform` with the approved parameters, or replay its result, or interrupt."""
        try:
            with self.task.calling():
                return await self._run(perform)
        except GraphInterrupt:
            # A nested gated call must not wait for other calls, since its own caller is one of
            # them.
            if _idempotency_key.get(None) is None:
                await self.task.await_other_calls()
            raise

    def for_model(self, error: Exception) -> str:
        """What the model gets for one of `FOR_THE_MODEL`."""
        if isinstance(error, ResultLost):
            return " ".join(filter(None, [model_messages.edit(self.params, self.ran), str(error)]))
        return model_messages.refused(error, self.params, self.ran)

    async def _run(self, perform: Perform) -> Recorded:
        # Waypost learns of time travel from a saved step, and a reviewer decides on the last one.
        await self.task.saved_positions()
        try:
            claim = await self._claim()
        except (errors.OutcomeUnknown, errors.ActionInProgress) as doubt:
            await self._note(doubt.action_id)
            self._await_outcome()
        except errors.ActionRejected as rejection:
            await self._note(rejection.problem.get("action_id"))
            raise
        await self._note(claim.action_id)
        if claim.status == "waiting":
            park(f"The action {self.name} needs approval.", claim.review)
        self.ran = claim.params
        if claim.status == "done":
            return await self._replay(claim)
        return await self._report(claim, await self._perform(claim, perform))

    async def _claim(self) -> Claim:
        invocation, threads = self.task.invocation, self.task.threads
        summary = (self.summary or "")[:LONGEST_LABEL] or None

        async def claim_under(lease: str | None) -> Claim:
            if lease is None:
                park(NO_LEASE)
            return await threads.routes.claim(
                invocation.run_id,
                self.name,
                self.params,
                key=self.key,
                lease=lease,
                summary=summary,
            )

        return await invocation.under_lease(threads.runtime, claim_under)

    async def _note(self, action_id: str | None) -> None:
        if not (self.use and self.use.call_id and action_id):
            return
        use, asked = self.use, values.dump(self.params).decode()
        note = Note(
            use.name, self.use.call_id, use.returns_pair, action_id, asked, self.task.namespace
        )
        try:
            await self.task.save_note(note)
        except WaypostError as error:
            # An action that was released must still be done, or its outcome would be unknown.
            logger.warning("Could not note which tool call claimed %s: %s", self.name, error)

    async def _replay(self, claim: Claim) -> Recorded:
        threads = self.task.threads
        if claim.extra.get("dry_run") and self.use and self.use.call_id:
            return Recorded(model_messages.DRY_RUN)
        # In a replay the claim says who gave the result, since its key cannot read the original.
        by_person = claim.extra.get("result_typed")
        if by_person is None:
            by_person = recording.is_serialized(claim.result) and recording.is_manual(
                await threads.routes.action(claim.action_id)
            )
        return recording.replay(threads.serde, self.name, claim.result, by_person=by_person)

    async def _perform(self, claim: Claim, perform: Perform) -> Any:
        threads = self.task.threads
        token = _idempotency_key.set(claim.idempotency_key or "")
        try:
            return await perform(claim.params)
        except ActionFailed as failure:
            await threads.routes.report(claim.action_id, error=failure_text(failure))
            raise
        except Exception as error:
            logger.error("The outcome of %s is unknown: %s", self.name, describe(error))
            # A second claim proves that the lease is still ours before we end it.
            try:
                await self._claim()
            except errors.ActionInProgress:
                await self.task.end_lease()
            except WaypostError as refusal:
                logger.warning("Could not hand %s to a person: %s", self.name, refusal)
            self._await_outcome()
        finally:
            _idempotency_key.reset(token)

    async def _report(self, claim: Claim, returned: Any) -> Recorded:
        """Report the result. Never raises an error that a node could catch and then act again."""
        threads, call_id = self.task.threads, self.use.call_id if self.use else None
        try:
            record = recording.record_of(threads.serde, returned, call_id)
        except Exception as fault:  # a serializer runs the code of the classes that it is given
            record = self._lost(fault)
        try:
            try:
                await threads.routes.report(claim.action_id, record)
            except (errors.Invalid, errors.TooLarge) as fault:
                await threads.routes.report(claim.action_id, record := self._lost(fault))
        except WaypostError as error:
            logger.error("%s was done, but that could not be recorded: %s", self.name, error)
            self._await_outcome()
        # Return the JSON record where there is one, so that a replay returns the same value.
        return Recorded(record if recording.is_plain(record) else returned, call_id)

    def _lost(self, fault: Exception) -> dict[str, str]:
        why = describe(fault)
        logger.error("%s is recorded as done, but a replay will get an error. %s", self.name, why)
        return recording.record_of_loss(why)

    def _await_outcome(self) -> NoReturn:
        park(f"A person must record whether {self.name} happened.")
