"""Fixed-window counters: in Redis for all nodes, or in this process when there is none."""

import logging
import time
from functools import cache

from django.conf import settings
from django.core.cache import caches
from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

logger = logging.getLogger(__name__)

_KEPT_SECONDS = 120
_TIMEOUT_SECONDS = 0.25
_BACKOFF_SECONDS = 10


def count_this_minute(what: str, *, share_every: int = 1) -> int:
    """Add one, and return the count. This process's own count stands in while Redis is down.

    The count is synchronised with the other processes at every `share_every`th call.
    """
    name = f"{what}:{int(time.time() // 60)}"
    counters = caches["counters"]
    counters.add(name, 0, timeout=_KEPT_SECONDS)
    own_count: int = counters.incr(name)
    if settings.REDIS_URL and own_count % share_every == 0:
        shared = _shared_counters(settings.REDIS_URL).add(name, share_every)
        counters.set(f"{name}:elsewhere", max(shared - own_count, 0), timeout=_KEPT_SECONDS)
    elsewhere: int = counters.get(f"{name}:elsewhere", 0)
    return own_count + elsewhere


class _SharedCounters:
    def __init__(self, url: str) -> None:
        self._redis = Redis.from_url(
            url,
            socket_connect_timeout=_TIMEOUT_SECONDS,
            socket_timeout=_TIMEOUT_SECONDS,
            retry=Retry(NoBackoff(), 0),
        )
        self._backoff_until = 0.0

    def add(self, name: str, amount: int) -> int:
        """0 if Redis failed, now or a moment ago: saves must not each wait for its timeout."""
        if time.monotonic() < self._backoff_until:
            return 0
        if self._backoff_until:
            # The other threads stay away while this one finds out whether Redis is back.
            self._back_off()
        key = caches["default"].make_key(f"count:{name}")
        both = self._redis.pipeline(transaction=False)
        both.incr(key, amount)
        both.expire(key, _KEPT_SECONDS)
        try:
            count: int = both.execute()[0]
        except RedisError as error:
            self._back_off()
            logger.warning("Each process counts requests for itself until Redis is back: %s", error)
            return 0
        self._backoff_until = 0.0
        return count

    def _back_off(self) -> None:
        self._backoff_until = time.monotonic() + _BACKOFF_SECONDS


_shared_counters = cache(_SharedCounters)
