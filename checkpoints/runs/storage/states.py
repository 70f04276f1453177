"""Write and read a checkpoint's exact bytes: a delta, encrypted under the run's data key."""

import hashlib
import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import NamedTuple
from uuid import UUID

from cachetools import LRUCache
from django.db.models import Case, QuerySet, When
from django.db.models.functions import Length
from django.db.models.lookups import LessThanOrEqual

from audit.keys.encryption import Damaged, decrypt, encrypt
from audit.large_requests import expect_bytes
from audit.statements import prepared
from checkpoints.content.masking.scan_cache import changed_pieces
from checkpoints.content.parsing.copies import Copy, compose, find_copies
from checkpoints.content.parsing.json_spans import Span
from checkpoints.models import Checkpoint, Run
from checkpoints.runs.storage import deltas
from checkpoints.runs.storage.ropes import Rope

_CACHE_BYTES = 64 * 1024 * 1024
_CACHE_ENTRY_OVERHEAD = 1000
_BYTES_OF_A_SPAN_OR_COPY = 200
_MOST_COPIES = 2000
_SMALLEST_COMPARED = 16 * 1024
# That is the whole chain of any of a run's first 65,536 states.
_DELTAS_AT_ONCE = 64
_LARGEST_SMALL_DELTA = 256 * 1024


class StoredDelta(NamedTuple):
    seq: int
    checkpoint_id: UUID
    encrypted: bytes


class Change(NamedTuple):
    """How a state came from `base`. `stretches` are its new text, with some of what is around."""

    base: "State"
    copies: list[Copy]
    stretches: list[bytes]


@dataclass
class State:
    """A state's exact bytes, with what is known about them."""

    content: bytes
    checkpoint_id: UUID | None = None
    seq: int | None = None
    sha256: str = ""
    spans: list[Span] = field(default_factory=list)
    change: Change | None = None
    # Whether the next state need be searched for secrets only where it differs from this one.
    has_local_secrets_only: bool = False

    def __post_init__(self) -> None:
        self.sha256 = self.sha256 or hashlib.sha256(self.content).hexdigest()


class _Head(NamedTuple):
    state: State
    is_plain: bool
    # By the `seq` of each checkpoint that a later one is stored against, which then needs no read.
    copies: dict[int | None, list[Copy]]

    def size(self) -> int:
        records = len(self.state.spans) + sum(map(len, self.copies.values()))
        return len(self.state.content) + records * _BYTES_OF_A_SPAN_OR_COPY + _CACHE_ENTRY_OVERHEAD


# Recent heads, so that the next save need not decode its base. Reads never use this: they must
# show what the database holds. A checkpoint's id is random and its state fixed, so no entry here
# can be out of date.
_heads: LRUCache[UUID, _Head] = LRUCache(_CACHE_BYTES, getsizeof=_Head.size)
_heads_lock = threading.Lock()
# Another process may erase a run, so no state stays here for longer than this.
_CACHE_SECONDS = 60
_clear_timer: threading.Timer | None = None


def clear_head_cache() -> None:
    global _clear_timer
    with _heads_lock:
        _heads.clear()
        if _clear_timer:
            _clear_timer.cancel()
        _clear_timer = None


def _clear_head_cache_soon() -> None:
    global _clear_timer
    # A forked process has its parent's timer, but not the timer's thread.
    if not (_clear_timer and _clear_timer.is_alive()):
        _clear_timer = threading.Timer(_CACHE_SECONDS, clear_head_cache)
        _clear_timer.daemon = True
        _clear_timer.start()


def cached_plain_head(run: Run) -> State | None:
    """The head's state if it is at hand, and not a framework's, which could have been hidden."""
    head = _cached(run.head_id)
    return head.state if head and head.is_plain else None


def compared_with_head(content: bytes, run: Run) -> State:
    """A state that came whole. If it is much like a head at hand, it then costs as a difference."""
    state = State(content)
    head = _cached(run.head_id) if len(content) >= _SMALLEST_COMPARED else None
    if head and (copies := find_copies(content, head.state.content)):
        state.change = Change(head.state, copies, list(changed_pieces(content, copies)))
    return state


def base_state(checkpoint: Checkpoint) -> State:
    """The state that the next save builds on."""
    head = _cached(checkpoint.id)
    return head.state if head else State(read_state(checkpoint), checkpoint.id, checkpoint.seq)


def _cached(checkpoint_id: UUID | None) -> _Head | None:
    with _heads_lock:
        return _heads.get(checkpoint_id) if checkpoint_id else None


def store_state(checkpoint: Checkpoint, state: State) -> None:
    """Fill in the state of a checkpoint that is about to become its run's newest."""
    run, seq = checkpoint.run, checkpoint.seq
    if state.change:
        previous = state.change.base.checkpoint_id
    else:
        previous = None if checkpoint.namespace else run.head_id
    with _heads_lock:
        head = _heads.pop(previous, None) if previous else None
    before = state.change.base if state.change else head.state if head else None
    base_seq = deltas.base_seq(seq)
    copies = _copies(state, head, {base_seq, *deltas.later_bases(seq)})
    delta = deltas.splice(state.content, copies.get(base_seq, ()))
    if delta is None:
        if base_seq is None:
            base = b""
        else:
            base = before.content if before and before.seq == base_seq else _read(run, base_seq)
        delta = deltas.compress(state.content, base)
    # Only a difference builds on a subgraph's step.
    if len(state.content) < _CACHE_BYTES // 2 and (state.change or not checkpoint.namespace):
        kept = replace(state, checkpoint_id=checkpoint.id, seq=seq, change=None)
        with _heads_lock:
            _heads[checkpoint.id] = _Head(kept, not checkpoint.framework, copies)
            _clear_head_cache_soon()
    associated_data = _associated_data(run, checkpoint.id, checkpoint.seq)
    checkpoint.encrypted_state = encrypt(run.stream.key, delta, associated_data=associated_data)


def _copies(
    state: State, head: _Head | None, seqs: set[int | None]
) -> dict[int | None, list[Copy]]:
    """What the state has copied from each of these checkpoints, as far as that is known."""
    if not state.change:
        return {}
    found: dict[int | None, list[Copy]] = {state.change.base.seq: state.change.copies}
    for seq, earlier in head.copies.items() if head else ():
        if seq in seqs:
            # Bytes of a copy that is left out are stored as new text.
            found[seq] = list(islice(compose(earlier, state.change.copies), _MOST_COPIES))
    return {seq: copies for seq, copies in found.items() if seq in seqs}


def read_state(checkpoint: Checkpoint) -> bytes:
    """Raises `Damaged` if this state, or one that it builds on, is not what was stored."""
    return _read(checkpoint.run, checkpoint.seq)


def read_states(run: Run, seqs: Iterable[int]) -> Iterator[tuple[int, bytes]]:
    """Any number of a run's states in rising order, with each delta read and decoded once."""
    wanted = set(seqs)
    needed = sorted({link for seq in wanted for link in deltas.chain(seq)})
    return decode_states(run, _stored_deltas(run, needed), wanted, needed)


def decode_states(
    run: Run, stored: Iterator[StoredDelta], wanted: set[int], needed: list[int]
) -> Iterator[tuple[int, bytes]]:
    """`needed` has the `wanted` and their bases in order, and `stored` the delta of each."""
    last_use = {deltas.base_seq(seq): seq for seq in needed}
    bases: dict[int | None, Rope] = {None: Rope()}
    for seq in needed:
        base_seq = deltas.base_seq(seq)
        # No name holds on to the delta or the base, since each may be as large as the state.
        state = deltas.decode(
            _decrypted(run, seq, next(stored, None)),
            bases.pop(base_seq) if last_use[base_seq] == seq else bases[base_seq],
        )
        if seq in last_use:
            bases[seq] = state
        if seq in wanted:
            content = bytes(state)
            # Parsing it is what takes the memory, on whichever page or route that is done.
            expect_bytes(len(content))
            yield seq, content


def _decrypted(run: Run, seq: int, stored: StoredDelta | None) -> bytes:
    if stored is None or stored.seq != seq:
        raise Damaged(f"checkpoint {seq} of run {run.id} is missing")
    associated_data = _associated_data(run, stored.checkpoint_id, seq)
    return decrypt(run.stream.key, stored.encrypted, associated_data=associated_data)


def _stored_deltas(run: Run, seqs: list[int]) -> Iterator[StoredDelta]:
    """A large delta is fetched only when its turn comes, so that a chain of them fits in memory."""
    for start in range(0, len(seqs), _DELTAS_AT_ONCE):
        for row in _with_small_delta(run.id, *seqs[start : start + _DELTAS_AT_ONCE]):
            if (small := vars(row)["small_delta"]) is not None:
                yield StoredDelta(row.seq, row.id, small)
            elif large := _with_delta(row.id):
                yield StoredDelta(row.seq, row.id, bytes(large.pop().encrypted_state))


@prepared
def _with_small_delta(run_id: UUID, *seqs: int) -> QuerySet[Checkpoint]:
    is_small = LessThanOrEqual(Length("encrypted_state"), _LARGEST_SMALL_DELTA)
    rows = Checkpoint.objects.filter(run_id=run_id, seq__in=seqs).order_by("seq")
    small_delta = Case(When(is_small, then="encrypted_state"))
    return rows.defer(None).only("seq").annotate(small_delta=small_delta)


@prepared
def _with_delta(checkpoint_id: UUID) -> QuerySet[Checkpoint]:
    return Checkpoint.objects.filter(id=checkpoint_id).defer(None).only("encrypted_state")


def _read(run: Run, seq: int) -> bytes:
    return dict(read_states(run, [seq]))[seq]


def _associated_data(run: Run, checkpoint_id: UUID, seq: int) -> str:
    return f"checkpoint {checkpoint_id} (number {seq} of run {run.id}) state"
