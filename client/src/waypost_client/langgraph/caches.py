"""A bounded cache that threads may share."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

T = TypeVar("T")


class LRUCache(Generic[T]):
    """It holds up to `limit` values, or with `size_of`, values whose sizes add up to that."""

    def __init__(self, limit: int = 10_000, size_of: Callable[[T], int] = lambda value: 1) -> None:
        self._values: OrderedDict[Hashable, T] = OrderedDict()
        self._room, self._size_of = limit, size_of
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> T | None:
        with self._lock:
            if key in self._values:
                self._values.move_to_end(key)
            return self._values.get(key)

    def put(self, key: Hashable, value: T) -> None:
        with self._lock:
            if key in self._values:
                self._room += self._size_of(self._values.pop(key))
            self._values[key] = value
            self._room -= self._size_of(value)
            while self._room < 0:
                self._room += self._size_of(self._values.popitem(last=False)[1])
