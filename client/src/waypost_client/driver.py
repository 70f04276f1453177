"""Taking a run, calling the agent's function on it, and recording how that ended."""

import logging
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable
from typing import Any, Generic, Protocol, TypeVar

from waypost_client import errors, values
from waypost_client.memory import first_state, is_driven
from waypost_client.outcomes import Outcome, describe
from waypost_client.results import Resumed, RunInfo
from waypost_client.routes import Routes, Tags, UserId
from waypost_client.run import AsyncRun
from waypost_client.unwinding import Broken, Interrupted, Unwind, Waiting

logger = logging.getLogger("waypost_client")

RunT = TypeVar("RunT")
FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])

TAKEN_AWAY = (errors.LeaseLost, errors.ResumeRequired, errors.RunFinished, errors.RunStopped)
# A person or another worker came between listing a run and driving it.
NOT_OURS_NOW = (errors.NotReady, errors.RolledBack, *TAKEN_AWAY)
# What a worker waits out.
_PASSING = (errors.Unavailable, errors.AgentSuspended, errors.TenantSuspended)
STOP_CHECK_SECONDS = 0.1


class StopSignal(Protocol):
    """A `threading.Event` or an `asyncio.Event`."""

    def is_set(self) -> bool: ...


class Worker(Routes, ABC, Generic[FunctionT]):
    @abstractmethod
    async def _is_ours(self, info: RunInfo) -> bool:
        """Whether this kind of worker saved the run's head. It must not resume the run."""

    @abstractmethod
    async def _carry_on(self, function: FunctionT, info: RunInfo, quiet: bool) -> Outcome:
        """Resume and drive the run. Raises `NotReady` if another worker got there first."""

    async def work(
        self,
        function: FunctionT,
        *,
        once: bool = False,
        quiet: bool = False,
        user_id: UserId | None = None,
        interval: float = 2.0,
        stop: StopSignal | None = None,
    ) -> list[Outcome]:
        """Drive this agent's runs as they become ready, one at a time, until `stop` is set.

        With `once`, drive those that are ready now and return their outcomes. With `quiet`,
        also take over runs whose worker has gone silent.
        """
        self.connection.runtime.check(function)
        stopped = stop.is_set if stop else lambda: False
        outcomes: list[Outcome] = []
        foreign_heads: set[str] = set()
        while not stopped():
            try:
                async for info in self._available(user_id, quiet):
                    if stopped():
                        break
                    outcome = await self._take(function, info, quiet, foreign_heads)
                    if outcome and once:
                        outcomes.append(outcome)
            except _PASSING as error:
                if once:
                    raise
                logger.warning("Could not ask for work: %s", error)
            if once:
                break
            await self._rest(interval, stopped)
        return outcomes

    async def _take(
        self, function: FunctionT, info: RunInfo, quiet: bool, foreign_heads: set[str]
    ) -> Outcome | None:
        """Drive a run, unless another worker has it or it is another program's."""
        if info.head_id is None or info.head_id in foreign_heads:
            return None
        try:
            # Look before resuming, which would use up the wake-up meant for another program.
            if not await self._is_ours(info):
                foreign_heads.add(info.head_id)
                return None
            outcome = await self._carry_on(function, info, quiet)
        except NOT_OURS_NOW:
            return None
        except Exception as error:
            logger.error("Could not drive %s: %s", info.url, describe(error))
            return None
        logger.info("%s", outcome)
        return outcome

    async def _available(self, user_id: UserId | None, quiet: bool) -> AsyncIterator[RunInfo]:
        async for info in self.runs(user_id, ready=True):
            yield info
        if quiet:
            async for info in self.runs(user_id, quiet=True):
                yield info

    async def _rest(self, seconds: float, stopped: Callable[[], bool]) -> None:
        while seconds > 0 and not stopped():
            await self.connection.runtime.sleep(min(seconds, STOP_CHECK_SECONDS))
            seconds -= STOP_CHECK_SECONDS


class Driver(Worker[Callable[[RunT], Any]], Generic[RunT]):
    @abstractmethod
    async def _call(self, function: Callable[[RunT], Any], run: AsyncRun) -> Any:
        """Call the agent's function with the kind of run that it expects."""

    async def drive(
        self,
        function: Callable[[RunT], Any],
        *,
        user_id: UserId,
        run: str,
        input: Any = None,  # noqa: A002 - the API's word
        tags: Tags | None = None,
    ) -> Outcome:
        """Start the run or resume it, and call `function` until it returns or must wait.

        `input` and `tags` count only when the run is new. If Waypost cannot be reached this
        raises `Unavailable`, and the run stays as it was last saved.
        """
        self.connection.runtime.check(function)
        if not run or run == "default":
            raise ValueError("A driven run needs a name of its own, such as the case number.")
        state = first_state(values.round_trip(input, "input"))
        try:
            resumed = await self.resume(user_id, run, input=state, tags=tags)
        except TAKEN_AWAY as refusal:
            async for info in self.runs(user_id, run=run):
                return _as_it_stands(info, refusal.detail)
            raise
        return await self._drive(function, resumed)

    async def _is_ours(self, info: RunInfo) -> bool:
        return is_driven((await self.checkpoint(str(info.head_id))).state)

    async def _carry_on(
        self, function: Callable[[RunT], Any], info: RunInfo, quiet: bool
    ) -> Outcome:
        resumed = await self.resume(info.user_id, info.name, if_ready=True, if_quiet=quiet)
        return await self._drive(function, resumed)

    async def _drive(self, function: Callable[[RunT], Any], resumed: Resumed) -> Outcome:
        if resumed.waiting:
            reason = "A person must let the run resume."
            return Outcome("waiting", resumed.run, reason, resumed.reviews[0])
        if resumed.lease is None:
            return _as_it_stands(resumed.run)
        if not is_driven(resumed.state):
            raise errors.ForeignRun(
                f"The run {resumed.run.name!r} holds a state that drive did not save, "
                "or that a newer client saved. "
                "Use another run name, or carry it on with resume and save."
            )
        run = AsyncRun(self, resumed, resumed.lease)
        result: Any = None
        raised: BaseException | None = None
        try:
            result = await self._call(function, run)
        except (Exception, Unwind) as error:
            raised = error
        except BaseExceptionGroup as group:
            # A task group wraps what unwinds through it.
            if group.split((Exception, Unwind))[1]:
                raise
            raised = group
        try:
            return await self._conclude(run, resumed.lease, result, run._unwound or raised)
        except TAKEN_AWAY as refusal:
            return _as_it_stands(await self.run(run.info.run_id), refusal.detail)

    async def _conclude(
        self, run: AsyncRun, lease: str, result: Any, raised: BaseException | None
    ) -> Outcome:
        run_id = run.info.run_id
        match raised:
            case None:
                return Outcome("finished", await self.finish(run_id, lease=lease), result=result)
            case Waiting():
                info = await self.run(run_id)
                return Outcome("waiting", info, str(raised), raised.review, error=raised.error)
            case Interrupted():
                raise raised.error
            case errors.Unavailable():
                raise raised
            case errors.DryRun():
                info = await self.finish(run_id, lease=lease)
                return Outcome("finished", info, raised.detail, error=raised)
        error = raised.error if isinstance(raised, Broken) else raised
        logger.error("The run %s failed.", run.info.url, exc_info=error)
        await run._prepare_retry()
        info = await self.finish(run_id, "failed", error=describe(error), lease=lease)
        return Outcome("failed", info, describe(error), error=error)


def _as_it_stands(info: RunInfo, reason: str = "") -> Outcome:
    """The outcome of a run that is not this worker's to drive."""
    match info.status:
        case "finished":
            return Outcome("finished", info)
        case "failed":
            return Outcome("failed", info, info.error or "")
        case "stopped":
            return Outcome("stopped", info, reason)
    return Outcome("waiting", info, reason)
