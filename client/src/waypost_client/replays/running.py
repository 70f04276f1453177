"""Take a replay's cases one by one, until each has a verdict."""

import functools
import sys
from collections.abc import Awaitable, Callable, Collection, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, TypeAlias

from waypost_client import errors
from waypost_client.connection import Connection
from waypost_client.replays.candidates import CASE_LOST_ERRORS, Candidate
from waypost_client.replays.functions import FunctionCandidate
from waypost_client.replays.results import Replay, ReplayCase
from waypost_client.replays.routes import ReplayRoutes
from waypost_client.replays.trials import Trial, replaying
from waypost_client.results import RunInfo
from waypost_client.routes import Routes
from waypost_client.run import AsyncRun

Options: TypeAlias = Callable[[RunInfo], Mapping[str, Any]] | None
OnCase: TypeAlias = Callable[[ReplayCase, int, int], Any] | None
CallFunction: TypeAlias = Callable[[Any, AsyncRun], Awaitable[Any]]

POLL_SECONDS = 0.5
# A case that another candidate took is left to it until it has been silent for this long.
SILENCE_SECONDS = 60
MOST_LOSSES = 5


async def find_replay(connection: Connection) -> ReplayRoutes:
    replay_id = (await Routes(connection).identity()).replay_id
    if replay_id is None:
        raise errors.Forbidden(
            "This is an agent's key. A replay takes its own key, which is shown when it is started."
        )
    return ReplayRoutes(connection, replay_id)


def is_graph(agent: object) -> bool:
    """It does not import LangGraph, which the user of a function need not have."""
    module = sys.modules.get("langgraph.pregel")
    return module is not None and isinstance(agent, module.Pregel)


async def run_replay(
    connection: Connection,
    call_function: CallFunction,
    agent: Any,
    *,
    version: str,
    allow: Collection[str],
    options: Options,
    on_case: OnCase,
) -> Replay:
    allowed = {allow} if isinstance(allow, str) else set(allow)
    for function in filter(None, [options, on_case]):
        connection.runtime.check(function)
    with replaying():
        routes = await find_replay(connection)
        candidate = await _candidate_for(agent, routes, call_function, options)
        try:
            replay = await routes.name_version(version)
            return await _Cases(routes, candidate, allowed, on_case).run_all(replay)
        finally:
            await candidate.close()


async def _candidate_for(
    agent: Any, routes: ReplayRoutes, call_function: CallFunction, options: Options
) -> Candidate:
    connection = routes.connection
    if is_graph(agent):
        from waypost_client.langgraph.replays.graphs import GraphCandidate

        return GraphCandidate(connection, agent, options)
    if not callable(agent):
        raise TypeError(
            "A replay takes a function written for `drive`, or a compiled LangGraph graph, and "
            f"not this {type(agent).__name__}. An agent of the OpenAI Agents SDK or of Pydantic AI "
            "cannot be replayed by this client, since its tools would really run."
        )
    if options:
        raise TypeError("`options` are for a graph. A function gets only its run.")
    connection.runtime.check(agent)
    call = functools.partial(call_function, agent)
    return FunctionCandidate(connection, call, (await routes.status()).step)


@dataclass
class _Lost:
    """A case that was taken from this candidate, and how long its new owner has been silent."""

    times: int = 0
    last_call_at: datetime | None = None
    silence: float = 0

    def is_abandoned(self, case: ReplayCase) -> bool:
        is_silent = case.last_call_at == self.last_call_at
        self.silence = self.silence + POLL_SECONDS if is_silent else 0
        self.last_call_at = case.last_call_at
        return self.silence >= SILENCE_SECONDS


class _Cases:
    def __init__(
        self, routes: ReplayRoutes, candidate: Candidate, allowed: set[str], on_case: OnCase
    ) -> None:
        self._routes, self._runtime = routes, routes.connection.runtime
        self._candidate, self._allowed, self._on_case = candidate, allowed, on_case
        self._lost: dict[str, _Lost] = {}
        self._foreign: dict[str, errors.ForeignRun] = {}

    async def run_all(self, replay: Replay) -> Replay:
        while replay.status in ("preparing", "running"):
            if replay.status == "running" and 0 < replay.pending <= len(self._foreign):
                why = next(iter(self._foreign.values()))
                raise errors.ForeignRun(
                    f"This candidate cannot run {replay.pending} of the cases, which still wait "
                    f"for one that can. Of the first: {why}"
                )
            # While cases are still being made, their number is not known.
            if replay.status == "preparing" or not await self._run_pending(replay):
                await self._runtime.sleep(POLL_SECONDS)
            replay = await self._routes.status()
        if replay.status != "done":
            raise errors.Conflict(f"The replay is {replay.status}, and not done. See {replay.url}")
        return replay

    async def _run_pending(self, replay: Replay) -> bool:
        """Says whether any case was tried."""
        cases = [case async for case in self._routes.pending_cases()]
        cases = [case for case in cases if self._may_take(case)]
        done, authorization = replay.cases - replay.pending, self._routes.connection.authorization
        # A case that was tried before may be another candidate's, which gets the time to end it.
        for case in sorted(cases, key=lambda case: case.tries > 0):
            trial = Trial(replay.replay_id, case, self._allowed, authorization)
            if await self._run(trial):
                done += 1
                if self._on_case:
                    judged = await self._judged(trial)
                    await self._runtime.resolve(self._on_case(judged, done, replay.cases))
        return bool(cases)

    async def _judged(self, trial: Trial) -> ReplayCase:
        """Once the last case has run, Waypost tells the key only the verdict."""
        case = await self._routes.case(trial.case.case_id)
        return replace(case, why_not_run=trial.cause, live_calls=sorted(trial.live_calls))

    def _may_take(self, case: ReplayCase) -> bool:
        lost = self._lost.get(case.case_id)
        return case.case_id not in self._foreign and (not lost or lost.is_abandoned(case))

    async def _run(self, trial: Trial) -> bool:
        case = trial.case
        try:
            await self._candidate.run_case(trial)
        except errors.ForeignRun as foreign:
            self._foreign[case.case_id] = foreign
            return False
        except CASE_LOST_ERRORS:
            times = self._lost.get(case.case_id, _Lost()).times + 1
            if times == MOST_LOSSES:
                raise
            self._lost[case.case_id] = _Lost(times)
            return False
        return True
