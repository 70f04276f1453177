"""A function that is written for `drive`, as the candidate."""

import dataclasses
from collections.abc import Awaitable, Callable
from typing import Any

from waypost_client import errors
from waypost_client.connection import Connection
from waypost_client.memory import is_driven
from waypost_client.replays.candidates import attempt, conclude
from waypost_client.replays.routes import TrialRoutes
from waypost_client.replays.trials import Trial
from waypost_client.results import Resumed
from waypost_client.run import AsyncRun


class FunctionCandidate:
    """`step` is the label of the step under test, which runs without being allowed."""

    def __init__(
        self, connection: Connection, call: Callable[[AsyncRun], Awaitable[Any]], step: str | None
    ) -> None:
        self._connection, self._call, self._step = connection, call, step

    async def run_case(self, trial: Trial) -> None:
        case, routes = trial.case, TrialRoutes(self._connection, trial)
        if case.framework:
            raise errors.ForeignRun("It is a LangGraph thread, so pass the graph.")
        resumed = await routes.resume(
            case.user_id, case.run, if_ready=not case.tries or None, brief_ledger=True
        )
        if resumed.lease is None:
            raise errors.RunFinished("The case has ended.")
        if not is_driven(resumed.state):
            raise errors.ForeignRun("It was not saved by `drive`.")
        # The fork's ledger has only the dry runs of earlier tries, which no longer count.
        resumed = dataclasses.replace(resumed, actions=[])
        run = _ReplayedRun(routes, resumed, trial, self._step)

        async def call() -> None:
            await run._keep_result(await self._call(run))

        raised = await attempt(trial, call)
        await conclude(routes, trial, run._lease, trial.unwound or run._unwound or raised)

    async def close(self) -> None:
        """The connection is the caller's."""


class _ReplayedRun(AsyncRun):
    _routes: TrialRoutes

    def __init__(
        self, routes: TrialRoutes, resumed: Resumed, trial: Trial, step: str | None
    ) -> None:
        super().__init__(routes, resumed, str(resumed.lease))
        self._trial, self._step = trial, step

    async def _take_step(self, label: str, call: Callable[[], Any]) -> Any:
        self._trial.count_call()
        # The label was typed from the timeline, which shows it with single spaces.
        if self._step is None or label.split() != self._step.split():
            await self._routes.require_allowed(label, f"The step {label!r} comes later or is new")
        return await super()._take_step(label, call)

    async def _look_up(self, name: str, arguments: Any, call: Callable[[], Any]) -> Any:
        self._trial.count_call()
        if found := await self._routes.recorded(name, arguments):
            return found.result
        await self._routes.require_allowed(
            name, f"The look-up {name!r} has no recorded result for these arguments"
        )
        return await super()._look_up(name, arguments, call)
