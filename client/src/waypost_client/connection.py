"""One request to Waypost, repeated safely until it is answered or the tries run out."""

import logging
import random
import uuid
from collections.abc import AsyncIterator, Mapping
from functools import lru_cache
from typing import Any

import httpx

from waypost_client import credentials, values
from waypost_client.errors import Busy, Unavailable, Unreachable, WaypostError
from waypost_client.replays.trials import refuse_other_keys
from waypost_client.runtime import Runtime

logger = logging.getLogger("waypost_client")

RETRIED_STATUSES = frozenset({429, 502, 503, 504})
FIRST_PAUSE = 0.25
LONGEST_BACKOFF = 8.0
LONGEST_RETRY_AFTER = 60.0
MOST_TIMES_BUSY = 120
PAGE_SIZE = 200


class Connection:
    """Paths are relative to `/api/v1`. Every refusal is raised as a `WaypostError`."""

    def __init__(
        self, runtime: Runtime, url: str | None, key: str | None, *, timeout: float, retries: int
    ) -> None:
        self.runtime = runtime
        self.url = credentials.api_url(url)
        # httpx hides this header's value when it prints a Headers object.
        self._headers = httpx.Headers({"Authorization": credentials.bearer(key)})
        self._timeout = httpx.Timeout(timeout)
        self._retries = retries

    @property
    def authorization(self) -> str:
        return self._headers["Authorization"]

    async def get(self, path: str, **query: Any) -> httpx.Response:
        return await self._send(self._request("GET", path, params=given(**query)))

    async def post(
        self, path: str, body: Mapping[str, Any], *, keyed: bool = True, key: str = ""
    ) -> httpx.Response:
        """`keyed` sends an Idempotency-Key, which a route that is safe to repeat does not need."""
        request = self._request("POST", path, content=values.dump_fields(body))
        request.headers["Content-Type"] = "application/json"
        if keyed:
            # Every try carries the same key, so a lost answer never doubles a change.
            request.headers["Idempotency-Key"] = key or str(uuid.uuid4())
        return await self._send(request)

    async def each(
        self, path: str, *, page_size: int | None = None, **query: Any
    ) -> AsyncIterator[dict[str, Any]]:
        """The items of a list, fetching a page at a time."""
        cursor, limit = None, page_size or PAGE_SIZE
        while True:
            page = document(await self.get(path, **query, limit=limit, cursor=cursor))
            for item in page["results"]:
                yield item
            if not page["next"]:
                return
            # Behind a proxy `next` may name another host, which must not get the key.
            cursor = httpx.URL(page["next"]).params["cursor"]

    def _request(self, method: str, path: str, **parts: Any) -> httpx.Request:
        extensions = {"timeout": self._timeout.as_dict()}
        return httpx.Request(
            method, _parsed(self.url + path), headers=self._headers, extensions=extensions, **parts
        )

    async def _send(self, request: httpx.Request) -> httpx.Response:
        refuse_other_keys(self.authorization)
        tries = turned_away = 0
        while True:
            tries += 1
            pause = _backoff(tries)
            try:
                response = await self.runtime.send(request)
            except httpx.RequestError as cause:
                error: WaypostError = Unreachable(
                    f"Waypost at {self.url} did not answer ({type(cause).__name__}: {cause})."
                )
                error.__cause__ = cause
            else:
                if response.is_success:
                    return response
                error = _refusal(response)
                if response.status_code not in RETRIED_STATUSES:
                    raise error
                pause = max(pause, min(retry_after(response) or 0, LONGEST_RETRY_AFTER))
            if isinstance(error, Busy) and self._retries and turned_away < MOST_TIMES_BUSY:
                # The call waits behind this agent's own large ones, which is no failure.
                tries, turned_away = tries - 1, turned_away + 1
            elif tries > self._retries:
                raise error
            logger.info("%s Trying again in %.1f s.", error, pause)
            await self.runtime.sleep(pause)


# Agents call the same few addresses at every step, and httpx takes long to parse one.
_parsed = lru_cache(maxsize=32)(httpx.URL)


def given(**fields: Any) -> dict[str, Any]:
    """The optional fields that the caller set."""
    return {name: value for name, value in fields.items() if value is not None}


def document(response: httpx.Response) -> dict[str, Any]:
    content = _json_object(response)
    if content is None:
        raise Unavailable(_not_waypost(response), response.status_code)
    return content


def retry_after(response: httpx.Response) -> float | None:
    seconds = response.headers.get("Retry-After", "")
    return float(seconds) if seconds.isdecimal() else None


def _backoff(tries: int) -> float:
    longest = min(FIRST_PAUSE * 2 ** min(tries - 1, 16), LONGEST_BACKOFF)
    return random.uniform(0.75 * longest, longest)  # noqa: S311 - spreads workers out


def _refusal(response: httpx.Response) -> WaypostError:
    problem = _json_object(response) or {}
    if not all(isinstance(problem.get(field), str) for field in ("code", "detail")):
        problem = {"detail": _not_waypost(response)}
    return WaypostError.from_problem(response.status_code, problem)


def _json_object(response: httpx.Response) -> dict[str, Any] | None:
    try:
        content = values.load(response.content)
    except ValueError:
        return None
    return content if isinstance(content, dict) else None


def _not_waypost(response: httpx.Response) -> str:
    target = f" to {response.headers['Location']}" if response.has_redirect_location else ""
    return (
        f"{response.url.copy_with(query=None)} answered {response.status_code} "
        f"{response.reason_phrase}{target}, and not as Waypost's API does. "
        "Check the URL, and any proxy in between."
    )
