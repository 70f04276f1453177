"""Workers and beat each write a timestamp to the cache, so that each can be checked separately."""

import threading
import time
from contextlib import suppress
from datetime import UTC, datetime
from enum import StrEnum

from django.core.cache import cache
from redis import RedisError

EVERY_SECONDS = 5


class Heartbeat(StrEnum):
    WORKER_LIVES = "heartbeat:worker"
    TASK_TAKEN = "heartbeat:task"
    BEAT_SENT = "heartbeat:beat"


def record(heartbeat: Heartbeat) -> None:
    """A cache that is down shows on the status page, and must not stop a task."""
    with suppress(RedisError, OSError):
        cache.set(heartbeat, int(time.time()), timeout=None)


def last_seen() -> dict[Heartbeat, datetime]:
    found = cache.get_many(list(Heartbeat))
    return {
        Heartbeat(heartbeat): datetime.fromtimestamp(at, UTC) for heartbeat, at in found.items()
    }


def start_heartbeat() -> None:
    def repeat() -> None:
        while True:
            record(Heartbeat.WORKER_LIVES)
            time.sleep(EVERY_SECONDS)

    threading.Thread(target=repeat, name="heartbeat", daemon=True).start()
