"""A method for each route that an agent may call."""

from collections.abc import AsyncIterator, Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, TypeAlias, TypeVar
from uuid import UUID

import httpx

from waypost_client import results, values
from waypost_client.connection import Connection, document, given, retry_after
from waypost_client.differences import Sender
from waypost_client.plans import PlanSteps, plan_items

Id: TypeAlias = str | UUID
UserId: TypeAlias = str | int
Tags: TypeAlias = Mapping[str, str | float | Sequence[str | float]]
R = TypeVar("R", bound=results.Result)


class Routes:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.states = Sender(connection)

    async def save(
        self,
        user_id: UserId,
        state: Any,
        label: str | None = None,
        *,
        run: str | None = None,
        lease: str | None = None,
        tags: Tags | None = None,
        plan: PlanSteps | None = None,
    ) -> results.CheckpointInfo:
        """Save any JSON value as the head of a run: the user's `default` run, unless named."""
        items = None if plan is None else plan_items(plan)
        body = given(label=label, run=run, lease=lease, tags=tags, plan=items)
        body["user_id"], content = user_id, values.dump(state, "state")
        answer = await self.states.post("/checkpoints", body, content, slot=(str(user_id), run))
        return _parse(results.CheckpointInfo, answer)

    async def restore(
        self,
        user_id: UserId,
        checkpoint_id: Id | None = None,
        *,
        run: str | None = None,
        brief_ledger: bool | None = None,
    ) -> results.Resumed:
        """Resume from a checkpoint, or without one from the head of the run."""
        if checkpoint_id is None:
            return await self.resume(user_id, run, brief_ledger=brief_ledger)
        if run is not None:
            raise ValueError("Give checkpoint_id or run, not both: a checkpoint names its run.")
        path = f"/checkpoints/{_id(checkpoint_id)}/restore"
        return await self._post(
            results.Resumed, path, given(brief_ledger=brief_ledger), user_id=user_id
        )

    async def resume(
        self,
        user_id: UserId,
        run: str | None = None,
        *,
        input: Any = None,  # noqa: A002 - the API's word
        tags: Tags | None = None,
        label: str | None = None,
        if_ready: bool | None = None,
        if_quiet: bool | None = None,
        new_message: bool | None = None,
        brief_ledger: bool | None = None,
    ) -> results.Resumed:
        """Take the run's lease. In a new run, `input` becomes the first checkpoint.

        `new_message` says that a chat goes on, which voids reviews and unused approvals.
        `brief_ledger` leaves large parameters and results out of `actions`: `action` reads them.
        """
        body = given(run=run, input=input, tags=tags, label=label, brief_ledger=brief_ledger)
        body |= given(if_ready=if_ready, if_quiet=if_quiet, new_message=new_message)
        return await self._post(results.Resumed, "/runs/resume", body, user_id=user_id)

    def checkpoints(
        self,
        user_id: UserId | None = None,
        *,
        run: str | None = None,
        run_id: Id | None = None,
        label: str | None = None,
        agent: str | None = None,
    ) -> AsyncIterator[results.CheckpointInfo]:
        """Checkpoints without their states, newest first. `agent` may name a network peer."""
        return self._each(
            results.CheckpointInfo,
            "/checkpoints",
            user_id=user_id,
            run=run,
            run_id=run_id,
            label=label,
            agent=agent,
        )

    async def checkpoint(self, checkpoint_id: Id) -> results.Checkpoint:
        """Read a checkpoint with its state. This takes no lease."""
        return await self._get(results.Checkpoint, f"/checkpoints/{_id(checkpoint_id)}")

    async def state_bytes(self, checkpoint_id: Id) -> bytes:
        """The state, byte for byte as it was sent."""
        return (await self.connection.get(f"/checkpoints/{_id(checkpoint_id)}/state")).content

    async def diff(
        self,
        checkpoint_id: Id,
        base: Id | None = None,
        *,
        offset: int | None = None,
        limit: int | None = None,
    ) -> results.Diff:
        """What changed since `base`, by default the checkpoint before.

        It holds up to `limit` of the `total` changes: 1,000 unless given.
        """
        path = f"/checkpoints/{_id(checkpoint_id)}/diff"
        return await self._get(results.Diff, path, base=base, offset=offset, limit=limit)

    async def fork(self, checkpoint_id: Id, run: str) -> results.RunInfo:
        """Start a run named `run` from a checkpoint. A fork never touches the world."""
        return await self._post(
            results.RunInfo, f"/checkpoints/{_id(checkpoint_id)}/forks", {"run": run}
        )

    def runs(
        self, /, user_id: UserId | None = None, **filters: str | bool | datetime | None
    ) -> AsyncIterator[results.RunInfo]:
        """Runs, newest first.

        The filters are run, status, ready, quiet, agent, customer, case, model, version, rule,
        since and until.
        """
        return self._each(results.RunInfo, "/runs", user_id=user_id, **filters)

    async def run(self, run_id: Id) -> results.RunInfo:
        return await self._get(results.RunInfo, f"/runs/{_id(run_id)}")

    async def finish(
        self,
        run_id: Id,
        outcome: Literal["finished", "failed"] = "finished",
        *,
        error: str | None = None,
        lease: str | None = None,
    ) -> results.RunInfo:
        body = given(outcome=outcome, error=error, lease=lease)
        return await self._post(results.RunInfo, f"/runs/{_id(run_id)}/finish", body)

    async def retry(self, run_id: Id) -> results.RunInfo:
        """Put a failed run back to running, ready for a worker."""
        return await self._post(results.RunInfo, f"/runs/{_id(run_id)}/retries", {})

    async def plan(self, run_id: Id) -> results.Plan:
        return await self._get(results.Plan, f"/runs/{_id(run_id)}/plan")

    async def update_plan(
        self, run_id: Id, plan: PlanSteps, *, label: str | None = None, lease: str | None = None
    ) -> results.CheckpointInfo:
        """Append a checkpoint with the head's state and this plan."""
        body = given(plan=plan_items(plan), label=label, lease=lease)
        return await self._post(results.CheckpointInfo, f"/runs/{_id(run_id)}/plan", body)

    async def request_review(
        self,
        run_id: Id,
        summary: str,
        *,
        question: str | None = None,
        key: str | None = None,
        lease: str | None = None,
    ) -> results.Review:
        """Ask a person whether the run may go on, which ends the lease.

        A `key` that was used before gives that review back, if it is pending or approved.
        """
        body = given(summary=summary, question=question, key=key, lease=lease)
        return await self._post(results.Review, f"/runs/{_id(run_id)}/reviews", body)

    async def withdraw(self, review_id: Id) -> results.Review:
        return await self._post(results.Review, f"/reviews/{_id(review_id)}/withdrawal", {})

    def reviews(
        self, run_id: Id | None = None, *, status: str | None = None, kind: str | None = None
    ) -> AsyncIterator[results.Review]:
        return self._each(results.Review, "/reviews", run_id=run_id, status=status, kind=kind)

    async def review(self, review_id: Id) -> results.Review:
        return await self._get(results.Review, f"/reviews/{_id(review_id)}")

    async def claim(
        self,
        run_id: Id,
        name: str,
        params: Mapping[str, Any] | None = None,
        *,
        key: str,
        lease: str,
        summary: str | None = None,
    ) -> results.Claim:
        """Ask whether an action may go ahead. Act only on "go", then `report`."""
        body = given(lease=lease, key=key, name=name, params=params, summary=summary)
        return await self._post(results.Claim, f"/runs/{_id(run_id)}/actions", body)

    async def report(
        self, action_id: Id, result: Any = None, *, error: str | None = None
    ) -> results.Action:
        """Record that an action was done, or with `error` that it certainly was not."""
        if error is not None and result is not None:
            raise ValueError("Give result or error, not both.")
        body = {"ok": True, "result": result} if error is None else {"ok": False, "error": error}
        return await self._post(results.Action, f"/actions/{_id(action_id)}/result", body)

    def actions(self, run_id: Id) -> AsyncIterator[results.Action]:
        """The run's ledger: one item for each attempt."""
        return self._each(results.Action, f"/runs/{_id(run_id)}/actions")

    async def action(self, action_id: Id) -> results.Action:
        return await self._get(results.Action, f"/actions/{_id(action_id)}")

    async def identity(self) -> results.Identity:
        """The key's agent, its tools, and the `user_id` that the key is pinned to."""
        return await self._get(results.Identity, "/agent")

    async def _get(self, kind: type[R], path: str, **query: Any) -> R:
        return _parse(kind, await self.connection.get(path, **query))

    async def _post(self, kind: type[R], path: str, body: dict[str, Any], **required: Any) -> R:
        return _parse(kind, await self.connection.post(path, required | body))

    async def _each(self, kind: type[R], path: str, /, **query: Any) -> AsyncIterator[R]:
        async for item in self.connection.each(path, **query):
            yield kind.parse(item)


def _parse(kind: type[R], response: httpx.Response) -> R:
    return kind.parse(document(response) | given(retry_after=retry_after(response)))


def _id(value: Id) -> UUID:
    """Only a UUID goes into a path, so that no text can steer a call to another route."""
    try:
        return UUID(str(value).strip())
    except ValueError:
        raise ValueError(f"{value!r:.80} is not an id. Waypost's ids are UUIDs.") from None
