"""Decode a pack's states and task outputs, each of which builds on an earlier state."""

from collections import defaultdict
from collections.abc import Iterator

from checkpoints.runs.storage import deltas
from records.reading.pack_archive import Archive
from records.reading.pack_format import BadPack, Decoding


def decoded_files(archive: Archive, decodings: dict[str, Decoding]) -> Iterator[tuple[str, bytes]]:
    """Each file that can be reached from one without a base. Check their hashes first.

    Each is decoded once. A base is let go before the last state on it is followed, and that one
    has the most behind it, so only a few states are in memory however long the run is.
    """
    on_base: dict[str | None, list[str]] = defaultdict(list)
    for name in sorted(decodings, key=lambda name: (name.endswith("state.json.zst"), name)):
        on_base[decodings[name]["base"]].append(name)
    waiting = [(name, b"") for name in reversed(on_base[None])]
    while waiting:
        name, base = waiting.pop()
        try:
            decoded = deltas.decompress(archive.read(name, archive.size(name)), base)
        except deltas.zstd.ZstdError:
            raise BadPack(f"{name} cannot be decompressed.") from None
        yield name, decoded
        waiting += [(each, decoded) for each in reversed(on_base[name])]
