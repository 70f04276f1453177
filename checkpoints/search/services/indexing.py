"""Bring a run's transcript and search index up to date.

The work is done without a lock. It is written only if no other process has written meanwhile.
"""

import logging
import time
from collections.abc import Iterator, Sequence
from math import inf

from django.db import transaction

from audit.keys.encryption import Damaged
from audit.models import Entry
from checkpoints.content.parsing.values import dump
from checkpoints.content.search import bloom
from checkpoints.content.search.passages import Passage, Speaker, passages_of_turn
from checkpoints.conversations.services.catching_up import catch_up
from checkpoints.conversations.services.transcripts import Transcript
from checkpoints.models import PromptFilter, Run, SearchIndex
from checkpoints.runs.services.locks import lock_run
from checkpoints.search.queries.sources import INDEXED_EVENTS, Additions, own_references
from checkpoints.search.storage import parts as storage
from checkpoints.search.storage.filters import FilterKeys, digest_of
from checkpoints.search.storage.parts import FILTER_TABLES, Part, PartRows

logger = logging.getLogger(__name__)

State = SearchIndex.State

_ENTRIES_AT_ONCE = 256
_PART_BYTES = 128 * 1024


def index_run(run: Run, *, seconds: float = inf) -> bool:
    """Whether `seconds` of work were enough. Raises `Erased`, or `Damaged` for damaged content."""
    deadline = time.monotonic() + seconds
    found = SearchIndex.objects.filter(run=run).first()
    try:
        return _Indexing(run, found, is_anew=not found or found.state == State.DUE).do(deadline)
    except Damaged as damage:
        if not found or found.state == State.DUE:
            raise
        logger.error("The search index of run %s is made anew: %s", run.id, damage)
        return _Indexing(run, found, is_anew=True).do(deadline)


def turn_passages(transcript: Transcript, part: Part) -> Iterator[Passage]:
    return (each for turn in transcript.histories(*part.turns) for each in passages_of_turn(turn))


class _Indexing:
    def __init__(self, run: Run, found: SearchIndex | None, *, is_anew: bool) -> None:
        self._run, self._found, self._is_anew = run, found, is_anew
        self._entry_id = found.entry_id if found and not is_anew else 0
        self._parts = storage.read_parts(run, found) if found and not is_anew else []
        # By a changed part's number, all of its passages other than turns.
        self._changed: dict[int, list[Passage]] = {}
        self._open, self._held, self._held_bytes = -1, set[bytes](), 0

    def do(self, deadline: float) -> bool:
        new = self._run.stream.entries.filter(id__gt=self._entry_id, event__in=INDEXED_EVENTS)
        entries = [*new.order_by("seq")[:_ENTRIES_AT_ONCE]]
        additions = Additions(self._run, entries) if entries else None
        has_more = len(entries) == _ENTRIES_AT_ONCE
        # The entries are read first, so that a transcript which reaches the head covers them. It
        # goes no further than they do if more follow, so that each state is decoded only once.
        stored = catch_up(
            self._run,
            seconds=deadline - time.monotonic(),
            up_to=additions.last_seq if additions and has_more else None,
            on_read=additions.values.offer if additions else None,
        )
        transcript = Transcript(stored)
        if transcript.unreadable:
            raise Damaged(f"checkpoint {transcript.unreadable[0]} cannot be read")
        if not self._parts:
            for passage in own_references(self._run):
                self._add(passage)
        self._follow(transcript)
        took_all = not additions or self._take(entries, additions, transcript, deadline)
        is_done = took_all and not has_more
        return self._save(transcript, is_done) and is_done

    def _take(
        self,
        entries: Sequence[Entry],
        additions: Additions,
        transcript: Transcript,
        deadline: float,
    ) -> bool:
        """Whether it took them all."""
        for entry in entries:
            saved = additions.checkpoints.get(entry.id)
            if saved and saved.seq > transcript.seq:
                return False
            must_read = saved and not additions.values.is_ready(saved)
            for passage in additions.passages(entry):
                self._add(passage)
            self._entry_id = entry.id
            if must_read and time.monotonic() > deadline:
                return entry is entries[-1]
        return True

    def _follow(self, transcript: Transcript) -> None:
        """Mark the parts whose turns have changed."""
        chunks = transcript.chunks
        for number in range(max(len(chunks), len(self._parts))):
            turns, digest = chunks[number] if number < len(chunks) else ((1, 0), b"")
            if (part := self._part(number)).chunk_digest != digest:
                part.turns, part.chunk_digest = turns, digest
                self._passages(number)

    def _add(self, passage: Passage) -> None:
        """A passage that the part already holds, such as a label that repeats, is left out."""
        while self._open < 0 or self._held_bytes > _PART_BYTES:
            if self._open >= 0:
                self._parts[self._open].is_full = True
            self._open += 1
            while self._part(self._open).is_full:
                self._open += 1
            self._held = {*map(_identity, self._passages(self._open))}
            self._held_bytes = sum(map(len, self._held))
        if (identity := _identity(passage)) not in self._held:
            self._held.add(identity)
            self._held_bytes += len(identity)
            self._changed[self._open].append(passage)

    def _part(self, number: int) -> Part:
        self._parts += [Part() for _ in range(len(self._parts), number + 1)]
        return self._parts[number]

    def _passages(self, number: int) -> list[Passage]:
        if number not in self._changed:
            part = self._part(number)
            blob = storage.stored_passages(self._run, number) if part.passages_digest else b""
            self._changed[number] = storage.read_passages(self._run, number, part, blob)
        return self._changed[number]

    def _rows(self, transcript: Transcript) -> PartRows:
        run, keys = self._run, FilterKeys(self._run.stream.log)
        rows = PartRows([*self._changed])
        for number, others in self._changed.items():
            part = self._parts[number]
            if others:
                rows.passages.append(storage.seal_passages(run, number, part, others))
            passages = [*others, *turn_passages(transcript, part)]
            part.filter_digests = []
            for table in FILTER_TABLES:
                of_prompt, digest = table is PromptFilter, b""
                if own := [p for p in passages if (p.speaker == Speaker.SYSTEM) == of_prompt]:
                    bits = bloom.build(own, keys.for_words, of_prompt=of_prompt)
                    rows.filters.append(keys.row(table, run, number, bytes(bits)))
                    digest = digest_of(rows.filters[-1])
                    part.is_full |= len(bits) > _PART_BYTES
                part.filter_digests.append(digest)
        return rows

    def _save(self, transcript: Transcript, is_done: bool) -> bool:
        """False if another process was first."""
        run, found, rows = self._run, self._found, self._rows(transcript)
        # An index that is made anew lacks entries which the sweep has passed, so it stays marked.
        is_whole = is_done or (found and found.state == State.BUILT and not self._is_anew)
        index = SearchIndex(
            run_id=run.id,
            state=State.BUILT if is_whole else State.STARTED,
            entry_id=self._entry_id,
            encrypted_parts=storage.seal_parts(run, self._entry_id, self._parts),
        )
        with transaction.atomic():
            # The lock keeps an erasure out, which would otherwise leave these rows behind.
            lock_run(run)
            if _version(SearchIndex.objects.filter(run=run).first()) != _version(found):
                return False
            storage.write_parts(index, rows, is_anew=self._is_anew)
        return True


def _identity(passage: Passage) -> bytes:
    return dump([passage.place.value, passage.speaker.value, passage.value])


def _version(index: SearchIndex | None) -> tuple[str, bytes] | None:
    return (index.state, bytes(index.encrypted_parts)) if index else None
