"""Each lane and beat leave timestamps, so that each can be checked separately.

They are kept in Redis, or else as the times of empty files. Setting one in the file cache would
write 12 KB, which came to half of all that an idle Waypost writes.
"""

import os
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from django.conf import settings
from django.core.cache import cache
from redis import RedisError

from waypost.lanes import LANES, Lane

EVERY_SECONDS = 10

BEAT_SENT = "heartbeat:beat"
LIVES = {lane: f"heartbeat:worker:{lane.name}" for lane in LANES}
TASK_TAKEN = {lane: f"heartbeat:task:{lane.name}" for lane in LANES}
ALL = (BEAT_SENT, *LIVES.values(), *TASK_TAKEN.values())

_recorded_at: dict[str, float] = {}


def record(heartbeat: str) -> None:
    """A cache that is down shows on the status page, and must not stop a task."""
    with suppress(RedisError, OSError):
        now = int(time.time())
        if settings.REDIS_URL:
            cache.set(heartbeat, now, timeout=None)
        else:
            file = _file(heartbeat)
            file.parent.mkdir(exist_ok=True)
            file.touch()
            os.utime(file, (now, now))
        _recorded_at[heartbeat] = time.monotonic()


def record_unless_fresh(heartbeat: str) -> None:
    last = _recorded_at.get(heartbeat)
    if last is None or time.monotonic() - last > EVERY_SECONDS / 2:
        record(heartbeat)


def last_seen() -> dict[str, datetime]:
    if settings.REDIS_URL:
        found = cache.get_many(ALL)
    else:
        found = {name: _file(name).stat().st_mtime for name in ALL if _file(name).exists()}
    return {name: datetime.fromtimestamp(at, UTC) for name, at in found.items()}


def _file(heartbeat: str) -> Path:
    return Path(settings.DATA_DIR, "heartbeats", heartbeat.replace(":", "-"))


def start_heartbeat(lanes: Sequence[Lane]) -> None:
    def repeat() -> None:
        while True:
            for lane in lanes:
                record(LIVES[lane])
            time.sleep(EVERY_SECONDS)

    threading.Thread(target=repeat, name="heartbeat", daemon=True).start()
