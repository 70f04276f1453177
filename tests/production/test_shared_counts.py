import pickle
import time
from uuid import uuid4

import pytest
import time_machine
from django.core.cache import caches
from redis import Redis

from tenants.rate_counters import count_this_minute


@pytest.mark.production
@time_machine.travel(time.time(), tick=False)
def test_processes_share_a_count_in_steps():
    what = uuid4().hex

    def counts(calls):
        return [count_this_minute(what, share_every=3) for _ in range(calls)]

    assert counts(7) == [1, 2, 3, 4, 5, 6, 7]
    caches["counters"].clear()  # as in another process
    assert counts(4) == [1, 2, 9, 10]


@pytest.mark.production
def test_nothing_in_redis_is_unpickled(settings):
    cache, key = caches["default"], uuid4().hex
    cache.set(key, [1.5, True, "y"], timeout=60)
    assert cache.get(key) == [1.5, True, "y"]

    with Redis.from_url(settings.REDIS_URL) as redis:
        redis.set(cache.make_key(key), pickle.dumps([1]), ex=60)

    with pytest.raises(UnicodeDecodeError):
        cache.get(key)
