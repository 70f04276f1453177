"""Compress a state against an earlier one of the same run."""

import sys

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


def compress(state: bytes, base: bytes) -> bytes:
    window_log = max((len(state) + len(base)).bit_length(), _SMALLEST_WINDOW_LOG)
    options: dict[int, int] = {
        zstd.CompressionParameter.compression_level: 1 if len(base) > _LARGE_BASE else 3,
        zstd.CompressionParameter.window_log: window_log,
        zstd.CompressionParameter.enable_long_distance_matching: True,
    }
    return zstd.compress(state, options=options, zstd_dict=_prefix(base))


def decompress(delta: bytes, base: bytes) -> bytes:
    return zstd.decompress(delta, zstd_dict=_prefix(base))


def _prefix(base: bytes) -> tuple[zstd.ZstdDict, int] | None:
    return zstd.ZstdDict(base, is_raw=True).as_prefix if len(base) >= _SHORTEST_BASE else None
