"""Compress a state against an earlier one of the same run."""

import struct
import sys
from collections.abc import Sequence

from checkpoints.content.parsing.copies import Copy
from checkpoints.runs.storage.ropes import Rope

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_RADIX = 16
# Most of the time goes on reading the base. Level 1 halves that, for a delta a fifth larger.
_LARGE_BASE = 256 * 1024
# zstd's own minimum for a prefix, and for a window.
_SHORTEST_BASE = 8
_SMALLEST_WINDOW_LOG = 10

# A splice is this header, and then a zstd frame whose prefix is the named range of the base. The
# frame holds the number of copies, each copy, and the bytes between them. No frame starts with 1.
_SPLICE = 1
_HEADER = struct.Struct("<BII")
_COUNT = struct.Struct("<I")
_COPY = struct.Struct("<III")
_CONTEXT_BYTES = 32 * 1024
# A smaller state is as quickly compressed against its whole base, and the result is smaller.
_SMALLEST_SPLICED = 64 * 1024
# More new text than this may well repeat distant parts of the base, which a splice cannot use.
_MOST_NEW_BYTES = 64 * 1024


def base_seq(seq: int) -> int | None:
    """The checkpoint that `seq` is stored against; None for the first.

    Count from 0 and take one off the lowest hex digit that is not 0. Fifteen states in sixteen
    then build on the one before, and a read decodes at most 15 deltas for each hex digit.
    """
    index, step = seq - 1, 1
    if index == 0:
        return None
    while index % (step * _RADIX) == 0:
        step *= _RADIX
    return seq - step


def chain(seq: int) -> list[int]:
    """The checkpoints to decode, in order, to reach `seq`."""
    base = base_seq(seq)
    return [seq] if base is None else [*chain(base), seq]


def later_bases(seq: int) -> set[int]:
    """The checkpoints before `seq` that one after it will be stored against."""
    steps = (_RADIX**digit for digit in range(1, 9))
    return {seq - (seq - 1) % step for step in steps} - {seq}


def compress(state: bytes, base: bytes) -> bytes:
    window_log = max((len(state) + len(base)).bit_length(), _SMALLEST_WINDOW_LOG)
    options: dict[int, int] = {
        zstd.CompressionParameter.compression_level: 1 if len(base) > _LARGE_BASE else 3,
        zstd.CompressionParameter.window_log: window_log,
        zstd.CompressionParameter.enable_long_distance_matching: True,
    }
    return zstd.compress(state, options=options, zstd_dict=_prefix(base))


def splice(state: bytes, copies: Sequence[Copy]) -> bytes | None:
    """A delta made from the known copies, without the base. None if `compress` is better."""
    new_bytes = len(state) - sum(copy.length for copy in copies)
    if not copies or len(state) < _SMALLEST_SPLICED or new_bytes > _MOST_NEW_BYTES:
        return None
    # New text most often follows the longest copy, and resembles its end.
    at, source, length = max(copies, key=lambda copy: copy.length)
    context = state[at + max(length - _CONTEXT_BYTES, 0) : at + length]
    ends = [0, *(copy.at + copy.length for copy in copies)]
    starts = [*(copy.at for copy in copies), len(state)]
    pieces = [_COUNT.pack(len(copies)), *(_COPY.pack(*copy) for copy in copies)]
    pieces += [state[end:start] for end, start in zip(ends, starts, strict=True)]
    header = _HEADER.pack(_SPLICE, source + length - len(context), len(context))
    return header + zstd.compress(b"".join(pieces), zstd_dict=_prefix(context))


def decompress(delta: bytes, base: bytes) -> bytes:
    """Undoes `compress` and `splice`."""
    return bytes(decode(delta, Rope([base])))


def decode(delta: bytes, base: Rope) -> Rope:
    """As `decompress`, but a splice copies nothing of its base."""
    if delta[0] != _SPLICE:
        return Rope([zstd.decompress(delta, zstd_dict=_prefix(bytes(base)))])
    _, start, length = _HEADER.unpack_from(delta)
    context = b"".join(base.cut(start, length))
    body = zstd.decompress(delta[_HEADER.size :], zstd_dict=_prefix(context))
    read = _COUNT.size + _COUNT.unpack_from(body)[0] * _COPY.size
    pieces: list[bytes | memoryview] = []
    written = 0
    for at, source, length in _COPY.iter_unpack(body[_COUNT.size : read]):
        pieces += body[read : read + at - written], *base.cut(source, length)
        read, written = read + at - written, at + length
    return Rope([*pieces, body[read:]])


def _prefix(base: bytes) -> tuple[zstd.ZstdDict, int] | None:
    return zstd.ZstdDict(base, is_raw=True).as_prefix if len(base) >= _SHORTEST_BASE else None
