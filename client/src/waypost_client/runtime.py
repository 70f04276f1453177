"""The only difference between the sync and the async client.

Every rule is written once, as a coroutine that does its waiting through a `Runtime`. On
`BlockingRuntime` such a coroutine never suspends, so `complete` runs it without an event loop.
"""

import asyncio
import functools
import inspect
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterator
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar

import httpx

P = ParamSpec("P")
T = TypeVar("T")


class Runtime(Protocol):
    async def send(self, request: httpx.Request) -> httpx.Response: ...

    async def sleep(self, seconds: float) -> None: ...

    def check(self, function: Callable[..., Any]) -> None:
        """Refuse a user's function that this runtime cannot call, before anything is claimed."""

    async def resolve(self, result: Any) -> Any:
        """Await what a user's function returned, if it is awaitable."""


class _IgnoredCookies(httpx.Cookies):
    def extract_cookies(self, response: httpx.Response) -> None:
        """No request sends cookies, and looking for them takes a tenth of a small call's time."""


class AsyncHttp(httpx.AsyncClient):
    cookies: Any = _IgnoredCookies()


class BlockingHttp(httpx.Client):
    cookies: Any = _IgnoredCookies()


class AsyncRuntime:
    def __init__(self, http: httpx.AsyncClient) -> None:
        self._http = http

    async def send(self, request: httpx.Request) -> httpx.Response:
        return await self._http.send(request)

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    def check(self, function: Callable[..., Any]) -> None:
        _require_callable(function)

    async def resolve(self, result: Any) -> Any:
        return await result if inspect.isawaitable(result) else result


class BlockingRuntime:
    def __init__(self, http: httpx.Client) -> None:
        self._http = http

    async def send(self, request: httpx.Request) -> httpx.Response:
        return self._http.send(request)

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def check(self, function: Callable[..., Any]) -> None:
        _require_callable(function)
        if inspect.iscoroutinefunction(function):
            raise TypeError("An async function needs AsyncWaypost, not Waypost.")

    async def resolve(self, result: Any) -> Any:
        if inspect.iscoroutine(result):
            result.close()
            raise TypeError("A function that returns a coroutine needs AsyncWaypost, not Waypost.")
        return result


def _require_callable(function: object) -> None:
    if not callable(function):
        raise TypeError(
            f"Expected a function, not {type(function).__name__}. "
            "Pass the function itself, without calling it."
        )


def complete(awaitable: Awaitable[T]) -> T:
    """Run a coroutine that waits only through a `BlockingRuntime`."""
    try:
        next(awaitable.__await__())
    except StopIteration as end:
        result: T = end.value
        return result
    raise RuntimeError("A blocking call tried to wait on an event loop.")


def blocking(
    method: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate[Any, P], T]:
    """The blocking twin of an async method, for a class that keeps its owner in `_core`."""

    @functools.wraps(method)
    def call(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return complete(method(self._core, *args, **kwargs))

    return call


def blocking_iterator(
    method: Callable[Concatenate[Any, P], AsyncIterator[T]],
) -> Callable[Concatenate[Any, P], Iterator[T]]:
    """As `blocking`, for a method that gives its results one by one."""

    @functools.wraps(method)
    def call(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> Iterator[T]:
        items = method(self._core, *args, **kwargs)
        while True:
            try:
                yield complete(anext(items))
            except StopAsyncIteration:
                return

    return call
