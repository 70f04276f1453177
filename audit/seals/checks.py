"""Check a log's trees against the seals in the folder, and that each leaf has its entry.

`audit.chains` compares an entry with its leaf, since it has the entry's bytes at hand.

Leaves and seals never change, and each is written after what it describes. So reading seals
before the tree, and the tree before its entries, is safe while the log grows.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple
from uuid import UUID

from django.db.models import F, OuterRef, Q, Subquery

from audit.findings import Finding
from audit.keys.encryption import Damaged
from audit.models import Entry, Log, Origin
from audit.seals import folder, merkle
from audit.seals.sealing import ORIGIN_STARTED
from audit.seals.signed_notes import BadSeal, Statement
from audit.seals.trees import not_in_tree, roots

_BATCH = 2000

Advance = Callable[[int], object]


class SealMark(NamedTuple):
    """A seal, by its origin's number and its own."""

    origin: int = 0
    number: int = 0
    size: int = 0


_START = SealMark()


def seal_findings(log: Log, advance: Advance, since: SealMark = _START) -> Iterator[Finding]:
    """`advance` is called with the number of leaves in each batch, to report progress.

    With `since`, the check starts from that seal, and shows that the later ones extend its tree.
    """
    try:
        numbers = folder.origin_numbers(log)
        origins = {origin.number: origin for origin in log.origins.all()}
        lost = _recorded_losses(log)
        for number in sorted({*numbers, *origins}):
            if number < since.origin:
                continue
            origin = origins.get(number) or Origin(log=log, number=number)
            start = since if origin.pk and number == since.origin else _START
            yield from _missing_seal_files(origin, start.number - 1)
            yield from _TreeCheck(origin, advance, start).findings(lost.get(origin.name))
    except Damaged as damage:
        yield Finding(f"the seals cannot be checked: {damage}")
    except OSError as error:
        yield Finding(f"the seals folder cannot be read ({error.strerror})")


def _recorded_losses(log: Log) -> dict[str, range]:
    """For each origin that a recovery ended, the leaves that it said were sealed but not kept."""
    lost = {}
    firsts = log.entries.filter(leaf__origin__log=log, leaf__index=0, event=ORIGIN_STARTED)
    for entry in firsts.order_by("id"):
        # If it is forged or unreadable, the check of its chain says so.
        with suppress(Damaged):
            for ended in entry.content["ended"]:
                lost[ended["origin"]] = range(ended["kept"], ended["sealed"])
    return lost


def _missing_seal_files(origin: Origin, after: int) -> Iterator[Finding]:
    """The folder must hold each seal that the database lists."""
    first, count = 0, 0
    while origin.pk and (
        seals := list(origin.seals.filter(number__gt=after).order_by("number")[:_BATCH])
    ):
        for seal in seals:
            # A witness may have added its signature to the file.
            if not folder.read(origin, seal.number).startswith(seal.note):
                first, count = first or seal.number, count + 1
        after = seals[-1].number
    if count:
        more = f", and so are {count - 1:,} later ones" if count > 1 else ""
        yield Finding(f"seal {first} of {origin.name} is missing or different in the folder{more}")


class _TreeCheck:
    """Builds one tree again, leaf by leaf, and stops at each seal to compare."""

    def __init__(self, origin: Origin, advance: Advance, start: SealMark) -> None:
        self.origin = origin
        self.advance = advance
        self.start = start
        spans = merkle.subtrees(range(start.size))
        self.tree = merkle.Frontier(start.size, roots(origin, spans) if spans else ())
        self.nodes_differ = False
        # Leaves that are read already, since a seal often adds only a few.
        self.ahead: deque[tuple[int, bytes, int | None]] = deque()

    def findings(self, lost: range | None) -> Iterator[Finding]:
        name, agreed, contradicted = self.origin.name, self.start.size, False
        for seal in self._seals():
            if isinstance(seal, Finding):
                yield seal
                continue
            number, said = seal
            yield from self._grow_to(said.size)
            if contradicted or (lost and self.tree.size == lost.start < said.size <= lost.stop):
                continue
            told = f"seal {number} of {name}, made at {said.at:%Y-%m-%d %H:%M:%S} UTC,"
            if self.tree.size < said.size:
                contradicted = True
                yield Finding(
                    f"{told} covers {said.size:,} entries, but the tree ends after "
                    f"{self.tree.size:,}: entries were removed, or the database is an older copy"
                )
            elif (self.tree.size, self.tree.root) != (said.size, said.root):
                contradicted = True
                yield Finding(
                    f"{told} does not match the tree: history was rewritten between "
                    f"leaves {agreed:,} and {said.size - 1:,}, or the database is an older copy"
                )
            agreed = said.size
        if self.origin.pk:
            self.origin.refresh_from_db(fields=["size"])
            yield from self._grow_to(self.origin.size)
            if self.tree.size < self.origin.size:
                yield Finding(f"leaf {self.tree.size:,} of the tree {name} is missing")

    def _seals(self) -> Iterator[tuple[int, Statement] | Finding]:
        name, before = self.origin.name, max(self.start.number - 1, 0)
        for number, note in folder.seals_of(self.origin, first=self.start.number):
            if number != before + 1:
                which = _span("seal", "seals", before + 1, number - 1)
                yield Finding(f"the folder lacks {which} of {name}")
            before = number
            if not note:
                continue
            try:
                said = self.origin.log.verifier_key.open(note)
            except BadSeal as problem:
                yield Finding(f"seal {number} of {name} {problem}")
                continue
            if said.origin == name:
                yield number, said
            else:
                yield Finding(f"seal {number} of {name} belongs to another origin")

    def _grow_to(self, size: int) -> Iterator[Finding]:
        """Stops early at a missing leaf."""
        while self.origin.pk and (start := self.tree.size) < size:
            if not self.ahead:
                self.ahead.extend(self._leaves_from(start))
            gone = []
            while self.ahead and self.ahead[0][0] == self.tree.size < size:
                index, hashes, has_entry = self.ahead.popleft()
                built = b"".join(self.tree.add(bytes(hashes[: merkle.HASH_BYTES])))
                if built != hashes and not self.nodes_differ:
                    self.nodes_differ = True
                    yield Finding(f"the tree {self.origin.name} was changed at leaf {index:,}")
                if not has_entry:
                    gone.append(index)
            if gone:
                removed = self.origin.leaves.filter(index__in=gone).values_list("stream_id", "seq")
                yield from _removals(list(removed))
            if self.tree.size == start:
                return
            self.advance(self.tree.size - start)

    def _leaves_from(self, start: int) -> Iterable[tuple[int, bytes, int | None]]:
        entry = Entry.objects.filter(id=OuterRef("entry_id"), stream__log=self.origin.log_id)
        leaves = self.origin.leaves.filter(index__gte=start, index__lt=start + _BATCH)
        # Given an EXISTS, PostgreSQL may read all the log's entries for each batch.
        has_entry = Subquery(entry.values("id"))
        return leaves.order_by("index").values_list("index", "hashes", has_entry)


def _removals(removed: list[tuple[UUID, int]]) -> Iterator[Finding]:
    """One finding for each unbroken stretch of a stream."""
    numbered = enumerate(sorted(removed))
    for (stream_id, _), stretch in groupby(numbered, lambda row: (row[1][0], row[1][1] - row[0])):
        seqs = [seq for _, (_, seq) in stretch]
        which = _span("entry", "entries", seqs[0], seqs[-1])
        yield Finding(f"{which} had been sealed, and can no longer be found", stream_id)


def skipped_entries(log: Log, among: Q) -> Iterator[Finding]:
    """Report entries that are in no tree, and that `unsealed_from` would never lead sealing to."""
    unmarked = Q(stream__unsealed_from=None) | Q(stream__unsealed_from__gt=F("id"))
    entries = not_in_tree(log.entries.filter(among, unmarked)).order_by("id")
    for stream_id, seq in entries.values_list("stream", "seq")[:_BATCH]:
        yield Finding(f"entry {seq} is in no seal: it was inserted, or its leaf removed", stream_id)


def _span(one: str, many: str, first: int, last: int) -> str:
    return f"{one} {first}" if first == last else f"{many} {first} to {last}"
