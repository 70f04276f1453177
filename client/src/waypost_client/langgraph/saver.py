"""The LangGraph checkpointer. Its sync and async methods both delegate to `Threads`."""

import asyncio
import functools
from collections.abc import AsyncGenerator, Callable
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.serde.base import SerializerProtocol

from waypost_client import credentials
from waypost_client.clients import RETRIES, TIMEOUT, AsyncWaypost, Waypost
from waypost_client.langgraph import importing
from waypost_client.langgraph.threads import Memory, Threads
from waypost_client.routes import Routes, UserId
from waypost_client.runtime import blocking, blocking_iterator, complete

P = ParamSpec("P")
T = TypeVar("T")


def _on_loop(method: Callable[Concatenate[Any, P], T]) -> Callable[Concatenate[Any, P], T]:
    """The async twin of a method of `Threads`."""

    @functools.wraps(method)
    def call(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return method(self._async_core, *args, **kwargs)

    return call


class _LoopClient:
    """A client that is closed with its event loop, since that cannot be done afterwards."""

    def __init__(self, client: AsyncWaypost) -> None:
        self.client = client
        # Before `asyncio.run` closes a loop, it ends the generators that were started on it.
        self.lifetime = _close_when_ended(client)
        complete(anext(self.lifetime))


async def _close_when_ended(client: AsyncWaypost) -> AsyncGenerator[None, None]:
    try:
        yield
    finally:
        await client.aclose()


class WaypostSaver(BaseCheckpointSaver[Any]):
    """A checkpointer for sync and async graphs. `url` and `key` fall back on the environment.

    A thread is a run whose name and `user_id` are its `thread_id`, unless `user_id` is given.
    """

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        user_id: UserId | None = None,
        serde: SerializerProtocol | None = None,
        timeout: float = TIMEOUT,
        retries: int = RETRIES,
    ) -> None:
        super().__init__(serde=serde)
        if user_id is not None and not str(user_id).strip():
            raise ValueError("user_id is empty. Give it a value, or leave it out.")
        # Read the environment now, since it may change before an async client is first needed.
        url, key = credentials.api_url(url), credentials.bearer(key)
        self._client = Waypost(url, key, timeout=timeout, retries=retries)
        self._routes = Routes(self._client.connection)
        self._new_client = lambda: AsyncWaypost(url, key, timeout=timeout, retries=retries)
        # An async client's connections belong to one event loop.
        self._async_clients: dict[asyncio.AbstractEventLoop, _LoopClient] = {}
        self._memory = Memory(None if user_id is None else str(user_id))

    def __repr__(self) -> str:
        return f"WaypostSaver({self._client.connection.url!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()

    def close(self) -> None:
        self._client.close()

    async def aclose(self) -> None:
        self.close()
        if held := self._async_clients.pop(asyncio.get_running_loop(), None):
            await held.lifetime.aclose()

    # Made for each call, because LangGraph copies a saver and gives the copy another serializer.

    @property
    def _core(self) -> Threads:
        return Threads(self._routes, self.serde, self._memory)

    @property
    def _async_core(self) -> Threads:
        loop = asyncio.get_running_loop()
        if loop not in self._async_clients:
            for ended in [each for each in tuple(self._async_clients) if each.is_closed()]:
                self._async_clients.pop(ended, None)
            self._async_clients[loop] = _LoopClient(self._new_client())
        return Threads(self._async_clients[loop].client, self.serde, self._memory)

    def get_next_version(self, current: Any, channel: None = None) -> Any:
        """Versions sort with those of LangGraph's own savers, so imported threads can continue."""
        if isinstance(current, int | float):
            return current + 1
        return f"{int((current or '0').partition('.')[0]) + 1:032}"

    def copy_thread(self, source_thread_id: str, target_thread_id: str) -> None:
        complete(importing.copy_thread(self._core, self, source_thread_id, target_thread_id))

    async def acopy_thread(self, source_thread_id: str, target_thread_id: str) -> None:
        await importing.copy_thread(self._async_core, self, source_thread_id, target_thread_id)

    get_tuple = blocking(Threads.get_tuple)
    list = blocking_iterator(Threads.history)
    put = blocking(Threads.put)
    put_writes = blocking(Threads.put_writes)
    get_delta_channel_history = blocking(Threads.get_delta_channel_history)
    delete_thread = blocking(Threads.delete_thread)
    delete_for_runs = blocking(Threads.delete_for_runs)
    prune = blocking(Threads.prune)
    import_threads = blocking(importing.import_threads)

    aget_tuple = _on_loop(Threads.get_tuple)
    alist = _on_loop(Threads.history)
    aput = _on_loop(Threads.put)
    aput_writes = _on_loop(Threads.put_writes)
    aget_delta_channel_history = _on_loop(Threads.get_delta_channel_history)
    adelete_thread = _on_loop(Threads.delete_thread)
    adelete_for_runs = _on_loop(Threads.delete_for_runs)
    aprune = _on_loop(Threads.prune)
    aimport_threads = _on_loop(importing.import_threads)


def threads_of(checkpointer: object, *, is_async: bool) -> Threads:
    if not isinstance(checkpointer, WaypostSaver):
        raise TypeError("This needs a graph that was compiled with checkpointer=WaypostSaver().")
    return checkpointer._async_core if is_async else checkpointer._core
