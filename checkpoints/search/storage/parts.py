"""A run's index: a list of parts, encrypted under the run's key, with a hash of each other row.

A part covers one chunk of the transcript and some other passages, and has a filter of their words.
"""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import msgspec

from audit.keys.encryption import Damaged, decrypt, encrypt
from checkpoints.content.parsing.values import dump, load
from checkpoints.content.search.passages import Passage
from checkpoints.models import ContentFilter, PromptFilter, Run, SearchIndex, SearchPassages
from checkpoints.models.search_index import BloomFilter
from checkpoints.runs.storage import deltas

FILTER_TABLES: tuple[type[BloomFilter], ...] = (ContentFilter, PromptFilter)


class Part(msgspec.Struct, array_like=True):
    # Its first and last turn, and the hash that their chunk had when they were indexed.
    turns: tuple[int, int] = (1, 0)
    chunk_digest: bytes = b""
    passages_digest: bytes = b""
    # For each of `FILTER_TABLES`. It is empty where there is no row.
    filter_digests: list[bytes] = []
    # Whether it holds so much that new passages go to a later part.
    is_full: bool = False


@dataclass
class PartRows:
    """The rows that replace those of the parts with these numbers."""

    numbers: list[int] = field(default_factory=list)
    passages: list[SearchPassages] = field(default_factory=list)
    filters: list[BloomFilter] = field(default_factory=list)


def read_parts(run: Run, index: SearchIndex) -> list[Part]:
    """Raises `Damaged`, as `read_passages` does."""
    if not index.entry_id and not index.encrypted_parts:
        return []
    content = _open(run, f"parts at {index.entry_id}", index.encrypted_parts)
    return msgspec.msgpack.decode(content, type=list[Part])


def seal_parts(run: Run, entry_id: int, parts: list[Part]) -> bytes:
    return _seal(run, f"parts at {entry_id}", msgspec.msgpack.encode(parts))


def read_passages(run: Run, number: int, part: Part, blob: bytes) -> list[Passage]:
    if not part.passages_digest:
        return []
    if _digest(blob) != part.passages_digest:
        raise Damaged(f"the passages of part {number} are missing, or not those that were written")
    packed: Any = load(_open(run, f"passages {number}", blob))
    return [*map(Passage.unpacked, packed)]


def stored_passages(run: Run, number: int) -> bytes:
    rows = SearchPassages.objects.filter(run=run, number=number)
    return next(map(bytes, rows.values_list("encrypted_passages", flat=True)), b"")


def seal_passages(run: Run, number: int, part: Part, passages: Iterable[Passage]) -> SearchPassages:
    """Also puts the row's hash in the part."""
    blob = _seal(run, f"passages {number}", dump([each.packed() for each in passages]))
    part.passages_digest = _digest(blob)
    return SearchPassages(run_id=run.id, number=number, encrypted_passages=blob)


def write_parts(index: SearchIndex, rows: PartRows, *, is_anew: bool) -> None:
    """The caller holds the run's lock."""
    tables: list[Any] = [SearchPassages, *FILTER_TABLES]
    for table in tables:
        old = table.objects.filter(run=index.run_id)
        (old if is_anew else old.filter(number__in=rows.numbers)).delete()
        new = [row for row in (*rows.passages, *rows.filters) if type(row) is table]
        table.objects.bulk_create(new)
    index.save()


def _seal(run: Run, name: str, content: bytes) -> bytes:
    compressed = deltas.compress(content, b"")
    return encrypt(run.stream.key, compressed, associated_data=_associated_data(run, name))


def _open(run: Run, name: str, blob: bytes | memoryview) -> bytes:
    content = decrypt(run.stream.key, blob, associated_data=_associated_data(run, name))
    return deltas.decompress(content, b"")


def _digest(blob: bytes) -> bytes:
    return hashlib.sha256(blob).digest()[:16]


def _associated_data(run: Run, name: str) -> str:
    return f"search index {name} of run {run.id}"
