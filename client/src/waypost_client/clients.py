"""The blocking client and the asyncio client, which share all logic and differ in runtime."""

import inspect
from collections.abc import Callable, Collection
from typing import Any, Self

import httpx

from waypost_client.connection import Connection
from waypost_client.driver import Driver, RunT
from waypost_client.replays.results import Replay
from waypost_client.replays.running import OnCase, Options, run_replay
from waypost_client.routes import Routes
from waypost_client.run import AsyncRun, Run
from waypost_client.runtime import (
    AsyncHttp,
    AsyncRuntime,
    BlockingHttp,
    BlockingRuntime,
    blocking,
    blocking_iterator,
)

TIMEOUT = 30.0
RETRIES = 6


class _Client(Driver[RunT]):
    async def replay(
        self,
        agent: Any,
        *,
        version: str,
        allow: Collection[str] = (),
        options: Options = None,
        on_case: OnCase = None,
    ) -> Replay:
        """Run a function or a LangGraph graph on the cases of the replay whose key this client has.

        `allow` names the tools, steps and nodes that may really run. `options` gives more arguments
        for a graph's `invoke`. `on_case` gets each judged case, the number done, and the total.
        """
        return await run_replay(
            self.connection,
            self._call,
            agent,
            version=version,
            allow=allow,
            options=options,
            on_case=on_case,
        )


class AsyncWaypost(_Client[AsyncRun]):
    """The client for asyncio. `url` and `key` fall back on WAYPOST_URL and WAYPOST_KEY."""

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        timeout: float = TIMEOUT,
        retries: int = RETRIES,
        transport: httpx.AsyncBaseTransport | None = None,
    ) -> None:
        self._http = AsyncHttp(transport=transport)
        runtime = AsyncRuntime(self._http)
        super().__init__(Connection(runtime, url, key, timeout=timeout, retries=retries))

    def __repr__(self) -> str:
        return f"AsyncWaypost({self.connection.url!r})"

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        await self._http.aclose()

    async def _call(self, function: Callable[[AsyncRun], Any], run: AsyncRun) -> Any:
        pending = function(run)
        if not inspect.isawaitable(pending):
            # A plain function cannot have awaited its steps, so the run must not finish.
            raise TypeError("AsyncWaypost drives async functions. Use Waypost for this one.")
        return await pending


class _BlockingDriver(_Client[Run]):
    async def _call(self, function: Callable[[Run], Any], run: AsyncRun) -> Any:
        return await self.connection.runtime.resolve(function(Run(run)))


class Waypost:
    """The blocking client. `url` and `key` fall back on WAYPOST_URL and WAYPOST_KEY.

    Threads may share one.
    """

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        timeout: float = TIMEOUT,
        retries: int = RETRIES,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        self._http = BlockingHttp(transport=transport)
        runtime = BlockingRuntime(self._http)
        self.connection = Connection(runtime, url, key, timeout=timeout, retries=retries)
        self._core = _BlockingDriver(self.connection)

    def __repr__(self) -> str:
        return f"Waypost({self.connection.url!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    drive = blocking(_BlockingDriver.drive)
    work = blocking(_BlockingDriver.work)
    replay = blocking(_BlockingDriver.replay)

    save = blocking(Routes.save)
    restore = blocking(Routes.restore)
    resume = blocking(Routes.resume)
    checkpoints = blocking_iterator(Routes.checkpoints)
    checkpoint = blocking(Routes.checkpoint)
    state_bytes = blocking(Routes.state_bytes)
    diff = blocking(Routes.diff)
    fork = blocking(Routes.fork)

    runs = blocking_iterator(Routes.runs)
    run = blocking(Routes.run)
    finish = blocking(Routes.finish)
    retry = blocking(Routes.retry)
    plan = blocking(Routes.plan)
    update_plan = blocking(Routes.update_plan)

    request_review = blocking(Routes.request_review)
    withdraw = blocking(Routes.withdraw)
    reviews = blocking_iterator(Routes.reviews)
    review = blocking(Routes.review)

    claim = blocking(Routes.claim)
    report = blocking(Routes.report)
    actions = blocking_iterator(Routes.actions)
    action = blocking(Routes.action)

    identity = blocking(Routes.identity)
