"""Fill a database with indexed chats, quickly. Needs Django set up, on either database.

The airline chats are saved message by message and indexed by the real services. A copy has a run,
a data key, and its original's transcript and index encrypted anew, so a search really opens it. It
has no checkpoints, entries or system prompt's filter, which these searches do not read.

Copies with their original's very bits would all be false candidates or none. So each copy's bits
are shuffled, which keeps the size and how full each stripe is, and then those that the searches
test are set again where the original really has the words.
"""

import hashlib
import json
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from typing import Any
from uuid import uuid4

import msgspec
from django.db import connection, models, transaction

from audit.installation import new_wrapped_key
from audit.keys.encryption import encrypt
from audit.models import Entry, Stream
from audit.references import encrypt_reference
from benchmarks.cast import populate
from checkpoints.content.parsing.values import dump
from checkpoints.content.search import bloom
from checkpoints.content.search.matching import parse_query
from checkpoints.content.search.passages import Speaker
from checkpoints.content.search.words import BREAK, words_and_breaks
from checkpoints.conversations.services.transcripts import transcript_of
from checkpoints.conversations.storage import transcripts
from checkpoints.models import (
    ContentFilter,
    IndexSweep,
    Run,
    SearchIndex,
    SearchPassages,
    StoredTranscript,
    TranscriptChunk,
)
from checkpoints.runs.services.saving import save_checkpoint
from checkpoints.runs.storage import deltas
from checkpoints.search.services.indexing import index_run, turn_passages
from checkpoints.search.storage import parts
from checkpoints.search.storage.filters import FilterKeys, digest_of
from tenants.models import AgentKey

_SPEAKERS = [each for each in Speaker if each != Speaker.SYSTEM]
_SEARCHES_OF_A_KIND = 5
# The rare words are from the oldest chats, which are not copied, so that they stay rare.
_NOT_COPIED = 3
_AT_ONCE = 1000
_CODE = r"(?=.*\d)[a-z][a-z\d]{5}"


def fill(path: str, originals: int, runs: int) -> dict[str, Any]:
    """Returns the searches of each kind, the originals' ids, and their sizes in bytes."""
    populate()
    empty = _stored_bytes()
    saved = _save(json.loads(Path(path).read_bytes())[:originals])
    unindexed = _stored_bytes()
    for run in saved:
        assert index_run(run)
    IndexSweep.objects.create(entry_id=Entry.objects.latest("id").id)
    sizes = {"index": _stored_bytes() - unindexed, "rest": unindexed - empty}
    # A copy is made of one chunk of turns, which all but the longest chats fit in.
    every = [_Original(run) for run in saved]
    chats = [chat for chat in every[_NOT_COPIED:] if chat.has_one_chunk]
    searches = _searches(every)
    chance, keys = random.Random(1), FilterKeys(saved[0].stream.log)
    for chat in chats:
        chat.keep([*searches["common word"], *searches["phrase"], *searches["absent"]], keys)
    for start in range(len(saved), runs, _AT_ONCE):
        numbers = range(start, min(start + _AT_ONCE, runs))
        _insert([row for n in numbers for row in chats[n % len(chats)].copy(n, keys, chance)])
    assert Run.objects.count() == runs
    return {"searches": searches, "originals": [str(run.id) for run in saved], **sizes}


def _save(records: list[Any]) -> list[Run]:
    key = AgentKey.objects.get()
    for number, record in enumerate(records):
        with transaction.atomic():
            for length in range(2, len(record["traj"]) + 1):
                state = json.dumps({"messages": record["traj"][:length]}).encode()
                save_checkpoint(actor=key, user_id=f"u-{number}", run="chat", state=state)
    runs = [*Run.objects.select_related("stream__log").order_by("created_at")]
    for run in runs:
        transcript_of(run)
    return runs


def _stored_bytes() -> int:
    """Of all tables and indexes, without dead rows."""
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("VACUUM")
            cursor.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
        else:
            cursor.execute("VACUUM FULL " + ", ".join(connection.introspection.table_names()))
            cursor.execute("SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables")
        return int(cursor.fetchall()[0][0])


def _searches(chats: list["_Original"]) -> dict[str, list[str]]:
    """The absent phrases are the hardest: both of their pairs of words are in the most chats."""
    held = Counter(token for chat in chats for token in {words for _, words in chat.tokens})
    common = [words for words, _ in held.most_common() if all(map(str.isalpha, words))]
    pairs = [words for words in common if len(words) == 2][:300]
    unsaid = Counter(
        {
            (*first, second[1]): sum(chat.has_both(first, second) for chat in chats)
            for first in pairs
            for second in pairs
            if first[1] == second[0] and (*first, second[1]) not in held
        }
    )
    oldest = sorted({words for chat in chats[:_NOT_COPIED] for _, words in chat.tokens})
    rare = [w for w in oldest if held[w] == len(w) == 1 and re.fullmatch(_CODE, w[0])]
    kinds: dict[str, list[tuple[str, ...]]] = {
        "rare word": [tuple(words) for words in rare],
        "common word": [words for words in common if len(words) == 1],
        "phrase": [words for words in common if len(words) == 3],
        "absent": [words for words, _ in unsaid.most_common()],
    }
    return {kind: [*map(_quoted, found[:_SEARCHES_OF_A_KIND])] for kind, found in kinds.items()}


def _quoted(words: tuple[str, ...]) -> str:
    return f'"{" ".join(words)}"' if words[1:] else words[0]


class _Original:
    def __init__(self, run: Run) -> None:
        self._run, transcript = run, transcript_of(run)
        self.has_one_chunk = len(transcript.chunks) == 1
        self._index = SearchIndex.objects.get(run=run)
        self._parts = parts.read_parts(run, self._index)
        self._passages = [
            passage
            for part in self._parts
            for passage in turn_passages(transcript, part)
            if passage.speaker != Speaker.SYSTEM
        ]
        self.tokens = set(self._tokens())
        row = StoredTranscript.objects.get(run=run)
        self._stored = transcripts.Stored.open(
            run, row.version, row.seq, bytes(row.encrypted_index)
        )
        self._turns = deltas.compress(self._stored.read_chunk(0), b"")
        blob = parts.stored_passages(run, 0)
        self._others = parts.read_passages(run, 0, self._parts[0], blob)
        self._packed_others = deltas.compress(dump([p.packed() for p in self._others]), b"")

    def _tokens(self) -> Iterator[tuple[Speaker, tuple[str, ...]]]:
        for passage in self._passages:
            words = [*words_and_breaks(passage.text)]
            for size in (1, 2, 3):
                found = (tuple(words[at : at + size]) for at in range(len(words) - size + 1))
                yield from ((passage.speaker, each) for each in found if BREAK not in each)

    def has_both(self, *pairs: tuple[str, ...]) -> bool:
        return any(all((who, pair) in self.tokens for pair in pairs) for who in _SPEAKERS)

    def keep(self, searches: list[str], keys: FilterKeys) -> None:
        """Work out which bits every copy must have."""
        self._bits = bytes(
            bloom.build([*self._passages, *self._others], keys.for_words, of_prompt=False)
        )
        stripes, self._kept = len(self._bits) // bloom.STRIPE_BYTES, 0
        words = [parse_query(text)[0].words for text in searches]
        for token in {*words, *(each[at : at + 2] for each in words for at in (0, 1))} - {()}:
            [term] = parse_query(_quoted(token))
            speakers = [who for who in _SPEAKERS if (who, token) in self.tokens]
            for probes in bloom.probes_for(term, speakers, keys.for_words):
                for probe in probes:
                    first = probe.stripe % stripes * bloom.STRIPE_BYTES * 8
                    self._kept |= sum({1 << first + bit for bit in probe.bits})
        self._rows = {model: _raw_row(model, self._run) for model in _COPIED}

    def copy(self, number: int, keys: FilterKeys, chance: random.Random) -> Iterator[Any]:
        """Each row as its model and its columns."""
        stream = Stream(log_id=self._run.stream.log_id)
        stream.wrapped_key = new_wrapped_key(associated_data=stream.key_associated_data)
        started = self._run.created_at + timedelta(hours=1, seconds=number)
        run = Run(id=uuid4(), stream=stream, tenant_id=self._run.tenant_id, created_at=started)
        stream_id, run_id = (_ID.get_db_prep_value(each.id, connection) for each in (stream, run))

        def row(model: type[models.Model], **columns: object) -> Any:
            return model, self._rows[model] | columns

        def sealed(name: str, compressed: bytes) -> bytes:
            bound_to = f"{name} of run {run.id}"
            return encrypt(stream.key, compressed, associated_data=bound_to)

        yield row(Stream, id=stream_id, wrapped_key=stream.wrapped_key, unsealed_from=None)
        yield row(
            Run,
            id=run_id,
            stream_id=stream_id,
            user_id=encrypt_reference(f"u-{number}"),
            head_id=None,
            encrypted_secret_list=b"",
            created_at=connection.ops.adapt_datetimefield_value(started),
        )
        turns, index = sealed("transcript chunk 0", self._turns), self._stored.index
        index.chunks[0].digest, index.changes_digest = _digest(turns), b""
        name = f"transcript index {transcripts.VERSION} at {self._stored.seq}"
        listing = sealed(name, _packed(index))
        yield row(TranscriptChunk, run_id=run_id, encrypted_turns=turns)
        yield row(StoredTranscript, run_id=run_id, encrypted_index=listing, encrypted_changes=b"")

        own, part = keys.row(ContentFilter, run, 0, self._shuffled(chance)), self._parts[0]
        part.filter_digests = [digest_of(own), b""]
        columns = {name: getattr(own, name) for name in ("started", "nonce", "encrypted_bits")}
        yield row(ContentFilter, run_id=run_id, **columns)
        others = sealed("search index passages 0", self._packed_others)
        part.passages_digest = _digest(others)
        yield row(SearchPassages, run_id=run_id, encrypted_passages=others)
        listing = sealed(f"search index parts at {self._index.entry_id}", _packed(self._parts))
        yield row(SearchIndex, run_id=run_id, encrypted_parts=listing)

    def _shuffled(self, chance: random.Random) -> bytes:
        cut = chance.randrange(0, len(self._bits), bloom.STRIPE_BYTES)
        bits = (self._bits[cut:] + self._bits[:cut]).translate(chance.choice(_BIT_SHUFFLES))
        return (int.from_bytes(bits, "little") | self._kept).to_bytes(len(bits), "little")


def _packed(value: object) -> bytes:
    return _COMPRESSOR.compress(msgspec.msgpack.encode(value), _COMPRESSOR.FLUSH_FRAME)


def _digest(blob: bytes) -> bytes:
    return hashlib.sha256(blob).digest()[:16]


def _bit_shuffle(seed: int) -> bytes:
    order = random.Random(seed).sample(range(8), 8)
    return bytes(sum((byte >> at & 1) << to for at, to in enumerate(order)) for byte in range(256))


_BIT_SHUFFLES = [*map(_bit_shuffle, range(200))]
_COMPRESSOR = deltas.zstd.ZstdCompressor()
_ID: Any = Run._meta.pk
_COPIED: tuple[type[models.Model], ...] = (
    *(Stream, Run, TranscriptChunk, StoredTranscript),
    *(ContentFilter, SearchPassages, SearchIndex),
)


def _raw_row(model: type[models.Model], run: Run) -> dict[str, object]:
    column = "id" if model in (Stream, Run) else "run_id"
    key = _ID.get_db_prep_value(run.stream_id if model is Stream else run.id, connection)
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT * FROM {model._meta.db_table} WHERE {column} = %s", [key])
        return dict(zip((each[0] for each in cursor.description), cursor.fetchone(), strict=True))


@transaction.atomic
def _insert(rows: list[Any]) -> None:
    by_model = defaultdict(list)
    for model, columns in rows:
        by_model[model].append(columns)
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            # The copies' foreign keys hold as the originals' do, and checking them is slow.
            cursor.execute("SET LOCAL session_replication_role = replica")
        for model, copies in by_model.items():
            names = ", ".join(f'"{name}"' for name in copies[0])
            table, values = f"{model._meta.db_table} ({names})", ([*c.values()] for c in copies)
            if connection.vendor == "sqlite":
                marks = ", ".join(["%s"] * len(copies[0]))
                cursor.executemany(f"INSERT INTO {table} VALUES ({marks})", [*values])
                continue
            with cursor.copy(f"COPY {table} FROM STDIN") as copy:
                for each in values:
                    copy.write_row(each)
