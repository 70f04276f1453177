"""The routes of a replay's key, and the usual routes as they behave during a trial."""

from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple, NoReturn

from waypost_client import errors
from waypost_client.connection import Connection, document
from waypost_client.replays.results import Replay, ReplayCase
from waypost_client.replays.trials import NotRun, Trial
from waypost_client.results import Claim
from waypost_client.routes import Id, Routes
from waypost_client.unwinding import Interrupted, Unwind, unwinding


class ReplayRoutes(Routes):
    def __init__(self, connection: Connection, replay_id: str) -> None:
        super().__init__(connection)
        self._path = f"/replays/{replay_id}"

    async def status(self) -> Replay:
        return await self._get(Replay, self._path)

    async def name_version(self, version: str) -> Replay:
        return await self._post(Replay, f"{self._path}/version", {"version": version})

    def pending_cases(self) -> AsyncIterator[ReplayCase]:
        return self._each(ReplayCase, f"{self._path}/cases", pending=True)

    async def case(self, case_id: str) -> ReplayCase:
        return await self._get(ReplayCase, f"{self._path}/cases/{case_id}")


class Lookup(NamedTuple):
    """What a tool call or a look-up gave on the day."""

    result: Any
    is_error: bool


class TrialRoutes(Routes):
    """A fault in one of these calls ends the trial, since a tool's error may only reach a model."""

    def __init__(self, connection: Connection, trial: Trial) -> None:
        super().__init__(connection)
        self._trial = trial
        self._path = f"/replays/{trial.replay_id}/cases/{trial.case.case_id}"

    async def claim(
        self, run_id: Id, name: str, params: Mapping[str, Any] | None = None, **fields: Any
    ) -> Claim:
        """Never gives "go". A dry run is "done" with no result, so that the candidate goes on."""
        self._trial.count_call()
        self._trial.claims += 1
        with self._ending_the_trial():
            try:
                claim = await super().claim(run_id, name, params, **fields)
            except errors.DryRun as dry_run:
                answer = {"status": "done", "action_id": dry_run.action_id, "params": params}
                return Claim.parse(answer | {"dry_run": True})
            except errors.Conflict as conflict:
                if conflict.code == "action_failed":
                    raise errors.ActionFailed(conflict.problem["error"]) from None
                raise
        if claim.status != "done":
            self._trial.stop(NotRun(f"The claim of {name} got {claim.status!r}, as no fork does."))
        return claim

    async def request_review(self, run_id: Id, summary: str, **fields: Any) -> NoReturn:
        self._trial.stop(NotRun("It asked an officer a question, and a replay has no answer."))

    async def recorded(self, name: str, arguments: Any) -> Lookup | None:
        occurrence = self._trial.occurrence(name, arguments)
        body = {"name": name, "arguments": arguments, "occurrence": occurrence}
        answer = await self._tell("lookups", body)
        return Lookup(answer["result"], answer["error"]) if answer["recorded"] else None

    async def require_allowed(self, name: str, why_not: str) -> None:
        """End the trial unless the user allowed `name`. If they did, the case says that it ran."""
        if name not in self._trial.allowed:
            self._trial.stop(NotRun(f"{why_not}, and was not allowed by name."))
        if name not in self._trial.live_calls:
            await self._tell("live-calls", {"name": name})
            self._trial.live_calls.add(name)

    async def _tell(self, route: str, body: Mapping[str, Any]) -> dict[str, Any]:
        try:
            return document(await self.connection.post(f"{self._path}/{route}", body, keyed=False))
        except (errors.Invalid, errors.TooLarge) as refusal:
            self._trial.stop(NotRun(f"Waypost did not take the call of {body['name']}. {refusal}"))
        except errors.WaypostError as error:
            self._trial.stop(Interrupted(error))

    @contextmanager
    def _ending_the_trial(self) -> Iterator[None]:
        try:
            with unwinding():
                yield
        except Unwind as unwind:
            self._trial.stop(unwind)
