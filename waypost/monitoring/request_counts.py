"""Count a node's requests over all of its processes, each of which keeps a file of its own.

prometheus_client would map those files into memory, where a full disk ends the process with
SIGBUS. These are written with ordinary calls, and the counts in memory do not depend on them.
"""

import os
import struct
import threading
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

BUCKETS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, float("inf"))

# The labels, then the sum of the seconds, then how many requests fell into each bucket.
_RECORD = struct.Struct(f"200s{1 + len(BUCKETS)}d")
# Disk space is reserved at the start, so that requests are still counted when the disk is full.
_RESERVED = bytes(256 * _RECORD.size)


class Series(NamedTuple):
    method: str
    status: str
    route: str
    seconds: float
    counts: list[float]


class RequestCounts:
    """With no folder, it counts for this process alone."""

    def __init__(self, folder: str | None) -> None:
        self._path = Path(folder, str(os.getpid())) if folder else None
        self._file: int | None = None
        self._records: dict[bytes, tuple[int, list[float]]] = {}
        self._lock = threading.Lock()
        self._write(_RESERVED, 0)

    def add(self, method: str, status: int, route: str, seconds: float) -> None:
        labels = f"{method} {status} {route}".encode()
        with self._lock:
            new = len(self._records) * _RECORD.size, [0.0] * (1 + len(BUCKETS))
            offset, numbers = self._records.setdefault(labels, new)
            numbers[0] += seconds
            numbers[1 + bisect_left(BUCKETS, seconds)] += 1
            self._write(_RECORD.pack(labels, *numbers), offset)

    def of_all_processes(self) -> Iterator[Series]:
        records: list[tuple[Any, ...]]
        with self._lock:
            records = [(labels, *numbers) for labels, (_, numbers) in self._records.items()]
        for path in set(self._path.parent.glob("*")) - {self._path} if self._path else ():
            with suppress(OSError):
                content = path.read_bytes()
                whole = len(content) - len(content) % _RECORD.size
                records += _RECORD.iter_unpack(content[:whole])
        for labels, seconds, *counts in records:
            if any(counts):
                method, status, route = labels.rstrip(b"\0").decode().split(" ", 2)
                yield Series(method, status, route, seconds, counts)

    def _write(self, content: bytes, offset: int) -> None:
        """A record holds totals, so the next write of it makes up for one that failed."""
        if self._path:
            with suppress(OSError):
                if self._file is None:
                    self._path.parent.mkdir(parents=True, exist_ok=True)
                    self._file = os.open(self._path, os.O_WRONLY | os.O_CREAT, 0o600)
                os.pwrite(self._file, content, offset)
