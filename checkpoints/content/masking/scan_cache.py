"""A cache for scanning raw JSON. A save mostly repeats the last one, so only new parts are read."""

import re
from collections.abc import Iterator

# An opening quote follows punctuation and any spaces, and a quote inside a string a backslash.
_CLOSING_QUOTE = re.compile(rb'"(?:(?<=[^\\{\[,:\s]")|(?<=[^{\[,:\s] "))(?!\s*+:)')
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


def _pieces(raw: bytes) -> Iterator[bytes]:
    """Split after string values, so that an insertion changes only the pieces near it."""
    start = 0
    while cut := _CLOSING_QUOTE.search(raw, start + _PIECE_BYTES):
        yield raw[start : cut.end()]
        start = cut.end()
    yield raw[start:]
