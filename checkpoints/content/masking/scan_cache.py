"""A cache for scanning raw JSON. A save mostly repeats the last one, so only new parts are read."""

import re
from collections.abc import Iterator, Sequence

from checkpoints.content.parsing.copies import Copy

# An opening quote follows punctuation and any spaces, and a quote inside a string a backslash.
_CLOSING_QUOTE = re.compile(rb'"(?:(?<=[^\\{\[,:\s]")|(?<=[^{\[,:\s] "))(?!\s*+:)')
_END_OF_A_VALUE = re.compile(_CLOSING_QUOTE.pattern + rb"(?=\s*+[,\]}])")
_LOOKBEHIND_BYTES = 2
_PIECE_BYTES = 4096
_MOST_REMEMBERED = 50_000


class CleanPieceCache:
    """The pieces in which a search found nothing. Only their hashes are kept."""

    def __init__(self) -> None:
        self._hashes: set[int] = set()

    def add(self, piece: bytes) -> None:
        if len(self._hashes) >= _MOST_REMEMBERED:
            self._hashes.clear()
        self._hashes.add(hash(piece))

    def pieces_to_scan(self, raw: bytes) -> Iterator[bytes]:
        return (piece for piece in _pieces(raw) if hash(piece) not in self._hashes)


def changed_pieces(raw: bytes, copies: Sequence[Copy]) -> Iterator[bytes]:
    """All of the JSON but the whole fields and items that lie within one of the copies."""
    done = 0
    for at, _, length in copies:
        if first := _END_OF_A_VALUE.search(raw, at + _LOOKBEHIND_BYTES, at + length):
            yield raw[done : first.end()]
            done = _last_end_of_a_value(raw, first.start(), at + length)
    yield raw[done:]


def _last_end_of_a_value(raw: bytes, first: int, end: int) -> int:
    reach = 64
    while not (found := list(_END_OF_A_VALUE.finditer(raw, max(end - reach, first), end))):
        reach *= 4
    return found[-1].end()


def _pieces(raw: bytes) -> Iterator[bytes]:
    """Split after string values, so that an insertion changes only the pieces near it."""
    start = 0
    while cut := _CLOSING_QUOTE.search(raw, start + _PIECE_BYTES):
        yield raw[start : cut.end()]
        start = cut.end()
    yield raw[start:]
