"""A conversation's turns in chunks, of which only those in use are in memory."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from checkpoints.content.conversations.turn_history import TurnHistory
from checkpoints.content.parsing.values import dump, load

_CHUNK_TURNS = 64
_CHUNK_BYTES = 256 * 1024
_CHUNKS_KEPT = 8


class TurnStore:
    """`starts` holds the `n` of each chunk's first turn, and `read` gives a chunk by its number."""

    def __init__(self, starts: list[int], count: int, read: Callable[[int], bytes]) -> None:
        self.starts, self.count, self._read = starts, count, read
        self._chunks: dict[int, list[TurnHistory]] = {}
        self._changed: set[int] = set()
        # Roughly how much the changed chunks hold.
        self.unsaved_bytes = 0
        self._sizes: dict[int, int] = {}

    def __getitem__(self, n: int) -> TurnHistory:
        number = self.chunk_of(n)
        return self._chunk(number)[n - self.starts[number]]

    def chunk_of(self, n: int) -> int:
        return bisect_right(self.starts, n) - 1

    def to_change(self, n: int, adding: Any = None) -> TurnHistory:
        """The turn, whose chunk will be saved. `adding` is the content that it is to gain."""
        history, number = self[n], self.chunk_of(n)
        if number not in self._changed:
            self._changed.add(number)
            self.unsaved_bytes += self._sizes[number]
        size = len(dump(adding))
        self._sizes[number] += size
        self.unsaved_bytes += size
        return history

    def add(self, history: TurnHistory) -> int:
        self.count = history.turn.n = self.count + 1
        last = len(self.starts) - 1
        is_full = last < 0 or len(self._chunk(last)) >= _CHUNK_TURNS
        if is_full or self._sizes[last] >= _CHUNK_BYTES:
            last += 1
            self.starts.append(self.count)
            self._chunks[last], self._sizes[last] = [], 0
        self._chunks[last].append(history)
        turn = history.turn
        self.to_change(
            self.count,
            [turn.text, turn.reasoning, turn.other, *(each.arguments for each in turn.calls)],
        )
        return self.count

    def newest_first(self, after: int = 0) -> Iterator[TurnHistory]:
        return (self[n] for n in range(self.count, after, -1))

    def changed_chunks(self) -> Iterator[tuple[int, list[TurnHistory]]]:
        return ((number, self._chunks[number]) for number in sorted(self._changed))

    def mark_saved(self) -> None:
        self._changed.clear()
        self.unsaved_bytes = 0
        self._forget_unused()

    def _chunk(self, number: int) -> list[TurnHistory]:
        if number not in self._chunks:
            self._forget_unused()
            content = self._read(number)
            packed: Any = load(content)
            numbered = enumerate(packed, self.starts[number])
            self._chunks[number] = [TurnHistory.unpacked(n, each) for n, each in numbered]
            self._sizes[number] = len(content)
        return self._chunks[number]

    def _forget_unused(self) -> None:
        unchanged = [number for number in self._chunks if number not in self._changed]
        for number in unchanged[:-_CHUNKS_KEPT]:
            del self._chunks[number]


def chunk_bytes(histories: Iterable[TurnHistory]) -> bytes:
    return dump([each.packed() for each in histories])
