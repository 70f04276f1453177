"""Taking a run, calling the agent's function on it, and recording how that ended."""

import logging
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Sequence
from typing import Any, Generic, Protocol, TypeAlias, TypeVar

from waypost_client import errors, values
from waypost_client.connection import Connection
from waypost_client.memory import first_state, is_driven
from waypost_client.outcomes import Outcome, describe
from waypost_client.programs import is_among, name_of
from waypost_client.results import Resumed, RunInfo
from waypost_client.routes import Routes, Tags, UserId
from waypost_client.run import AsyncRun
from waypost_client.unwinding import FailedAfterRelease, Interrupted, Waiting, came_from_the_agent

logger = logging.getLogger("waypost_client")

RunT = TypeVar("RunT")
Programs: TypeAlias = str | Sequence[str]
FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])

RUN_LOST_ERRORS = (errors.LeaseLost, errors.ResumeRequired, errors.RunFinished, errors.RunStopped)
# A person or another worker came between listing a run and driving it.
SKIP_RUN_ERRORS = (errors.NotReady, errors.RolledBack, *RUN_LOST_ERRORS)
_TEMPORARY_ERRORS = (errors.Unavailable, errors.AgentSuspended, errors.TenantSuspended)
STOP_CHECK_SECONDS = 0.1


class StopSignal(Protocol):
    """A `threading.Event` or an `asyncio.Event`."""

    def is_set(self) -> bool: ...


class Worker(Routes, ABC, Generic[FunctionT]):
    @abstractmethod
    async def _is_ours(self, info: RunInfo) -> bool:
        """Whether this kind of worker saved the run's head. It must not resume the run."""

    @abstractmethod
    async def _resume(self, function: FunctionT, info: RunInfo, quiet: bool) -> Outcome:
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
            except _TEMPORARY_ERRORS as error:
                if once:
                    raise
                logger.warning("Could not ask for work: %s", error)
            if once:
                break
            await self._sleep(interval, stopped)
        return outcomes

    async def _take(
        self, function: FunctionT, info: RunInfo, quiet: bool, foreign_heads: set[str]
    ) -> Outcome | None:
        """Drive a run, unless another worker has it or it is another program's."""
        if info.head_id is None or info.head_id in foreign_heads:
            return None
        try:
            # Check first, since resuming clears the `ready` flag that another program needs.
            if not await self._is_ours(info):
                foreign_heads.add(info.head_id)
                return None
            outcome = await self._resume(function, info, quiet)
        except SKIP_RUN_ERRORS:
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

    async def _sleep(self, seconds: float, stopped: Callable[[], bool]) -> None:
        while seconds > 0 and not stopped():
            await self.connection.runtime.sleep(min(seconds, STOP_CHECK_SECONDS))
            seconds -= STOP_CHECK_SECONDS


class ProgramWorker(Worker[FunctionT]):
    """A worker for runs whose state names the program that started them."""

    def __init__(self, connection: Connection, programs: Programs) -> None:
        super().__init__(connection)
        self.programs = [programs] if isinstance(programs, str) else list(programs)
        if not self.programs or not all(self.programs):
            raise ValueError("`program` needs a name.")
        self._warned_of: set[str] = set()

    @abstractmethod
    def _can_read(self, state: Any) -> bool: ...

    async def _is_ours(self, info: RunInfo) -> bool:
        state = (await self.checkpoint(str(info.head_id))).state
        if not self._can_read(state):
            return False
        if is_among(program := state.get("program"), self.programs):
            return True
        if program not in self._warned_of:
            self._warned_of.add(program)
            logger.warning(
                "%s is ready, and left to a worker of %r. If that has become %r, give both names "
                "to this worker as program=[...].",
                info.url,
                program,
                self.programs[0],
            )
        return False

    async def check_before_resuming(
        self, user_id: UserId, run: str, run_input: Any
    ) -> RunInfo | None:
        """The run, if it exists. Checked before resuming, since resuming clears `ready`."""
        if not run or run == "default":
            raise ValueError("A driven run needs a name of its own, such as the case number.")
        info = await self._find(user_id, run)
        if info and info.head_id and info.status != "stopped":
            self.require_match(info, (await self.checkpoint(info.head_id)).state, run_input)
        return info

    async def refused(self, user_id: UserId, run: str, refusal: errors.WaypostError) -> Outcome:
        """The outcome of a run that could not be resumed."""
        if info := await self._find(user_id, run):
            return current_outcome(info, refusal.detail)
        raise refusal

    async def _find(self, user_id: UserId, run: str) -> RunInfo | None:
        found = [info async for info in self.runs(user_id, run=run)]
        return found[0] if found else None

    def require_match(self, info: RunInfo, state: Any, run_input: Any) -> None:
        if not self._can_read(state):
            raise errors.ForeignRun(
                f"The run {info.name!r} holds a state that was saved in another way, "
                "or by a newer client. Use another run name, or carry it on as it was started."
            )
        if run_input is not None and not values.same(run_input, state.get("input")):
            raise errors.InputDiffers(
                f"The run {info.name!r} ({info.status}) was started with another input, so this "
                "one was not taken. Use a new run name for it, or give no input to carry on."
            )


class _FunctionWorker(ProgramWorker[Callable[[Any], Any]]):
    def __init__(self, driver: "Driver[Any]", programs: Programs) -> None:
        super().__init__(driver.connection, programs)
        self._driver = driver

    def _can_read(self, state: Any) -> bool:
        return is_driven(state)

    def require_match(self, info: RunInfo, state: Any, run_input: Any) -> None:
        """Compare the input only for a finished run, since callers may rebuild it for each call."""
        super().require_match(info, state, run_input if info.status == "finished" else None)

    async def _resume(self, function: Callable[[Any], Any], info: RunInfo, quiet: bool) -> Outcome:
        resumed = await self.resume(
            info.user_id, info.name, if_ready=True, if_quiet=quiet, brief_ledger=True
        )
        return await self.drive(function, resumed)

    async def drive(
        self, function: Callable[[Any], Any], resumed: Resumed, run_input: Any = None
    ) -> Outcome:
        if resumed.waiting:
            return awaiting_resume(resumed)
        if resumed.checkpoint or resumed.lease:
            self.require_match(resumed.run, resumed.state, run_input)
        if resumed.lease is None:
            return current_outcome(resumed.run, result=(resumed.state or {}).get("result"))
        run = AsyncRun(self, resumed, resumed.lease)
        result: Any = None
        raised: BaseException | None = None
        try:
            result = await self._driver._call(function, run)
        except BaseException as error:
            if not came_from_the_agent(error):
                raise
            raised = error
        try:
            return await self._conclude(run, resumed.lease, result, run._unwound or raised)
        except RUN_LOST_ERRORS as refusal:
            return current_outcome(await self.run(run.info.run_id), refusal.detail)

    async def _conclude(
        self, run: AsyncRun, lease: str, result: Any, raised: BaseException | None
    ) -> Outcome:
        run_id = run.info.run_id
        match raised:
            case None:
                await run._keep_result(result)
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
        error = raised.error if isinstance(raised, FailedAfterRelease) else raised
        logger.error("The run %s failed.", run.info.url, exc_info=error)
        await run._prepare_retry()
        info = await self.finish(run_id, "failed", error=describe(error), lease=lease)
        return Outcome("failed", info, describe(error), error=error)


class Driver(Routes, ABC, Generic[RunT]):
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
        program: str | None = None,
    ) -> Outcome:
        """Start the run or resume it, and call `function` until it returns or must wait.

        A new run keeps `input`, `tags` and the name of its `program`, which is the function's
        unless given. If Waypost cannot be reached this raises `Unavailable`, and the run stays
        as it was last saved.
        """
        self.connection.runtime.check(function)
        worker = _FunctionWorker(self, name_of(function) if program is None else program)
        run_input = values.round_trip(input, "input")
        try:
            await worker.check_before_resuming(user_id, run, run_input)
            state = first_state(run_input, worker.programs[0])
            resumed = await self.resume(user_id, run, input=state, tags=tags, brief_ledger=True)
        except RUN_LOST_ERRORS as refusal:
            return await worker.refused(user_id, run, refusal)
        return await worker.drive(function, resumed, run_input)

    async def work(
        self,
        function: Callable[[RunT], Any],
        *,
        once: bool = False,
        quiet: bool = False,
        user_id: UserId | None = None,
        interval: float = 2.0,
        stop: StopSignal | None = None,
        program: Programs | None = None,
    ) -> list[Outcome]:
        """Drive the function's runs as they become ready, one at a time, until `stop` is set.

        With `once`, drive those that are ready now and return their outcomes. With `quiet`,
        also take over runs whose worker has gone silent. `program` names whose runs to take.
        """
        self.connection.runtime.check(function)
        worker = _FunctionWorker(self, name_of(function) if program is None else program)
        return await worker.work(
            function, once=once, quiet=quiet, user_id=user_id, interval=interval, stop=stop
        )


def awaiting_resume(resumed: Resumed) -> Outcome:
    return Outcome("waiting", resumed.run, "A person must let the run resume.", resumed.reviews[0])


def current_outcome(info: RunInfo, reason: str = "", result: Any = None) -> Outcome:
    """The outcome of a run that is not this worker's to drive."""
    match info.status:
        case "finished":
            return Outcome("finished", info, result=result)
        case "failed":
            return Outcome("failed", info, info.error or "")
        case "stopped":
            return Outcome("stopped", info, reason)
    return Outcome("waiting", info, reason)
