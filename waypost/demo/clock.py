"""Play stories in the past, in the order of their times, so that the log's time never goes back."""

import heapq
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from itertools import count
from random import Random
from typing import TypeAlias

from django.utils import timezone
from time_machine import Traveller

# A story does something, then yields how long it is until its next event.
Story: TypeAlias = Iterator[timedelta]


def minutes(amount: float) -> timedelta:
    return timedelta(minutes=amount)


class Clock:
    def __init__(self, traveller: Traveller) -> None:
        self._traveller = traveller
        self._chance = Random(0)  # noqa: S311

    def pause(self) -> None:
        """Let a step's few seconds pass."""
        self._traveller.shift(self._chance.uniform(1, 4))

    def play(self, stories: Iterable[tuple[datetime, Story]]) -> None:
        order = count()
        due = sorted((start, next(order), story) for start, story in stories)
        while due:
            at, _, story = heapq.heappop(due)
            self._traveller.shift(max(at - timezone.now(), timedelta()))
            if (wait := next(story, None)) is not None:
                heapq.heappush(due, (timezone.now() + wait, next(order), story))
