"""Workers and beat each write a timestamp to the cache, so that each can be checked separately."""

import threading
import time
from contextlib import suppress
from datetime import UTC, datetime
from enum import StrEnum

from django.core.cache import cache
from redis import RedisError

EVERY_SECONDS = 5


class Sign(StrEnum):
    WORKER_LIVES = "heartbeat:worker"
    TASK_TAKEN = "heartbeat:task"
    BEAT_SENT = "heartbeat:beat"


def leave(sign: Sign) -> None:
    """A cache that is down shows on the status page, and must not stop a task."""
    with suppress(RedisError, OSError):
        cache.set(sign, int(time.time()), timeout=None)


def last_seen() -> dict[Sign, datetime]:
    found = cache.get_many(list(Sign))
    return {Sign(sign): datetime.fromtimestamp(at, UTC) for sign, at in found.items()}


def keep_showing_life() -> None:
    def repeat() -> None:
        while True:
            leave(Sign.WORKER_LIVES)
            time.sleep(EVERY_SECONDS)

    threading.Thread(target=repeat, name="heartbeat", daemon=True).start()
