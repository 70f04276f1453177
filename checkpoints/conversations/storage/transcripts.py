"""A transcript's rows: compressed, encrypted under the run's key, and bound together by hashes."""

import hashlib
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from operator import attrgetter
from typing import Self
from uuid import UUID

import msgspec
from django.db.models import F, QuerySet

from audit.keys.encryption import Damaged, decrypt, encrypt
from audit.statements import prepared
from checkpoints.content.conversations.holdings import Change
from checkpoints.content.conversations.turn_store import TurnStore, chunk_bytes
from checkpoints.content.conversations.turns import Call
from checkpoints.content.parsing.parameters import leaves
from checkpoints.content.parsing.values import Value, canonical
from checkpoints.models import Run, StoredTranscript, TranscriptChunk
from checkpoints.runs.storage import deltas

# Raise this when the same checkpoints would give other turns. Every transcript is then made anew.
VERSION = 2

_MOST_MARKED_VALUES = 50


class Chunk(msgspec.Struct, array_like=True):
    # The `n` of its first turn, and the `seq` of each.
    first: int
    seqs: list[int]
    digest: bytes
    # A name may hold half an emoji, which msgpack's strings cannot.
    tools: dict[bytes, int]
    # A `call_mark` for each value that a tool was called with.
    marks: set[int]


class Index(msgspec.Struct, array_like=True):
    count: int = 0
    chunks: list[Chunk] = []
    changes_digest: bytes = b""
    rewinds: list[tuple[int, int]] = []
    # The `n` and `seq` of the user's newest turn that stands.
    newest_user: tuple[int, int] = (0, 0)
    unreadable: list[int] = []
    # The last checkpoint that held the main list of messages.
    last_list_seq: int = 0


class Changes(msgspec.Struct, array_like=True):
    changes: list[Change] = []
    # How many units each message of `Index.last_list_seq` has.
    sizes: list[int] = []
    # The keys of the tools' results among the messages that wait to be taken.
    queued_results: list[int] = []


@dataclass
class Rows:
    """What is to be written, made ready before any lock is taken."""

    transcript: StoredTranscript
    chunks: list[TranscriptChunk]


@dataclass
class Stored:
    """A transcript as it was read. Its methods raise `Damaged` if the rows have changed since."""

    run: Run
    # The index as the database held it, or None if there was no row. It differs after every write.
    token: bytes | None = None
    seq: int = 0
    index: Index = field(default_factory=Index)
    replaces_damage: bool = False
    turns: TurnStore = field(init=False)
    # By number, the rows of chunks that were fetched together with other runs' chunks.
    fetched: dict[int, bytes] = field(default_factory=dict)

    def __post_init__(self) -> None:
        starts = [chunk.first for chunk in self.index.chunks]
        self.turns = TurnStore(starts, self.index.count, self.read_chunk)

    @classmethod
    def open(cls, run: Run, version: int, seq: int, token: bytes) -> Self:
        """The transcript, or an empty one in place of one that another version made."""
        content = _open(run, f"index {version} at {seq}", token)
        if version != VERSION:
            return cls(run, token)
        return cls(run, token, seq, msgspec.msgpack.decode(content, type=Index))

    @property
    def tools(self) -> Counter[str]:
        used: Counter[str] = Counter()
        for chunk in self.index.chunks:
            used.update({k.decode(errors="surrogatepass"): v for k, v in chunk.tools.items()})
        return used

    def read_chunk(self, number: int) -> bytes:
        if (blob := self.fetched.pop(number, None)) is None:
            rows = self.run.transcript_chunks.filter(number=number)
            blob = next(map(bytes, rows.values_list("encrypted_turns", flat=True)), b"")
        return _open(self.run, f"chunk {number}", blob, self.index.chunks[number].digest)

    def read_changes(self) -> Changes:
        if not self.index.changes_digest:
            return Changes()
        rows = StoredTranscript.objects.filter(run=self.run)
        blob = bytes(rows.values_list("encrypted_changes", flat=True).first() or b"")
        content = _open(self.run, "changes", blob, self.index.changes_digest)
        return msgspec.msgpack.decode(content, type=Changes)

    def rows(self, changes: Changes) -> Rows:
        """Bring the index up to date with the turns, and encrypt what has changed."""
        chunks = [*self._changed_chunks()]
        blob = (
            _seal(self.run, "changes", msgspec.msgpack.encode(changes)) if changes.changes else b""
        )
        self.index.count = self.turns.count
        self.index.changes_digest = _digest(blob) if blob else b""
        index = _seal(
            self.run, f"index {VERSION} at {self.seq}", msgspec.msgpack.encode(self.index)
        )
        row = StoredTranscript(
            run_id=self.run.id,
            version=VERSION,
            seq=self.seq,
            encrypted_index=index,
            encrypted_changes=blob,
        )
        return Rows(row, chunks)

    def _changed_chunks(self) -> Iterator[TranscriptChunk]:
        for number, histories in self.turns.changed_chunks():
            blob = _seal(self.run, f"chunk {number}", chunk_bytes(histories))
            names = (call.name for each in histories for call in each.turn.calls if call.name)
            tools = Counter(name.encode(errors="surrogatepass") for name in names)
            seqs = [each.turn.seq for each in histories]
            marks = {
                mark for each in histories for call in each.turn.calls for mark in _marks(call)
            }
            chunk = Chunk(histories[0].turn.n, seqs, _digest(blob), dict(tools), marks)
            self.index.chunks[number : number + 1] = [chunk]
            yield TranscriptChunk(run_id=self.run.id, number=number, encrypted_turns=blob)


def call_mark(tool: str, *value: Value) -> int:
    """A short hash. Without a value, it stands for a call with too many values to mark each."""
    return zlib.crc32(canonical([tool, *value]).encode())


def _marks(call: Call) -> list[int]:
    values = [value for _, value in islice(leaves(call.arguments), _MOST_MARKED_VALUES + 1)]
    if len(values) > _MOST_MARKED_VALUES:
        return [call_mark(call.name)]
    return [call_mark(call.name, value) for value in values]


def _with_index(*run_ids: UUID) -> QuerySet[Run]:
    rows = Run.objects.filter(id__in=run_ids).exclude(status=Run.Status.ERASED).only("head_seq")
    return rows.annotate(
        version=F("transcript__version"),
        seq=F("transcript__seq"),
        index=F("transcript__encrypted_index"),
    )


_one_with_index = prepared(_with_index)


def stored_indexes(run_ids: Sequence[UUID]) -> list[tuple[UUID, int, int, int, bytes | None]]:
    """Each run's id and `head_seq`, and its transcript's version, `seq` and index, if any."""
    rows = _one_with_index(*run_ids) if len(run_ids) == 1 else _with_index(*run_ids)
    return [*map(attrgetter("id", "head_seq", "version", "seq", "index"), rows)]


def stored_token(run: Run) -> bytes | None:
    rows = StoredTranscript.objects.filter(run=run).values_list("encrypted_index", flat=True)
    return next(map(bytes, rows), None)


def write_rows(rows: Rows, *, chunk_count: int) -> None:
    """The caller holds the run's lock."""
    StoredTranscript.objects.bulk_create(
        [rows.transcript],
        update_conflicts=True,
        unique_fields=["run"],
        update_fields=["version", "seq", "encrypted_index", "encrypted_changes"],
    )
    chunks = TranscriptChunk.objects.filter(run=rows.transcript.run_id)
    chunks.filter(number__gte=chunk_count).delete()
    TranscriptChunk.objects.bulk_create(
        rows.chunks,
        update_conflicts=True,
        unique_fields=["run", "number"],
        update_fields=["encrypted_turns"],
    )


def _seal(run: Run, part: str, content: bytes) -> bytes:
    compressed = deltas.compress(content, b"")
    return encrypt(run.stream.key, compressed, associated_data=_associated_data(run, part))


def _open(run: Run, part: str, blob: bytes, digest: bytes | None = None) -> bytes:
    associated_data = _associated_data(run, part)
    if digest is not None and _digest(blob) != digest:
        raise Damaged(f"{associated_data} is missing, or is not the one that its index names")
    return deltas.decompress(decrypt(run.stream.key, blob, associated_data=associated_data), b"")


def _digest(blob: bytes) -> bytes:
    return hashlib.sha256(blob).digest()[:16]


def _associated_data(run: Run, part: str) -> str:
    return f"transcript {part} of run {run.id}"
