import time

from django.core.cache import caches


def count_this_minute(what: str) -> int:
    """Add one to a fixed-window counter, and return it. Each process counts for itself."""
    name = f"{what}:{int(time.time() // 60)}"
    counters = caches["counters"]
    counters.add(name, 0, timeout=120)
    return counters.incr(name)
