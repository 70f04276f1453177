"""A random draw that anyone can repeat, with any SHA-256 tool."""

import hashlib
import heapq
from collections.abc import Iterable


def draw(seed: str, population: Iterable[str], size: int) -> list[str]:
    """The ids for which the SHA-256 of `seed:id` is lowest.

    An id's rank depends on no other id, so whoever may not see some of the population still gets
    the rest of the sample, in its order.
    """
    return heapq.nsmallest(
        size, population, key=lambda each: hashlib.sha256(f"{seed}:{each}".encode()).digest()
    )
