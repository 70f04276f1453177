"""Write and read a checkpoint's exact bytes: a delta, encrypted under the run's data key."""

import threading
from collections.abc import Iterable, Iterator
from uuid import UUID

from cachetools import LRUCache
from django.db.models import QuerySet

from audit.keys.encryption import Damaged, decrypt, encrypt
from audit.statements import prepared
from checkpoints.models import Checkpoint, Run
from checkpoints.runs.storage import deltas

_CACHE_BYTES = 64 * 1024 * 1024
_CACHE_ENTRY_OVERHEAD = 300

# Recent heads, so that the next save need not decode its base. Reads never use this: they must
# show what the database holds. A checkpoint's id is random and its state fixed, so no entry here
# can be out of date.
_heads: LRUCache[UUID, tuple[int, bytes]] = LRUCache(
    _CACHE_BYTES, getsizeof=lambda head: len(head[1]) + _CACHE_ENTRY_OVERHEAD
)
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


def store_state(checkpoint: Checkpoint, state: bytes) -> None:
    """Fill in the state of a checkpoint that is about to follow its run's head."""
    run = checkpoint.run
    with _heads_lock:
        head = _heads.pop(run.head_id, None) if run.head_id else None
        if len(state) < _CACHE_BYTES // 2 and not checkpoint.namespace:
            _heads[checkpoint.id] = checkpoint.seq, state
            _clear_head_cache_soon()
    base_seq = deltas.base_seq(checkpoint.seq)
    if base_seq is None:
        base = b""
    elif head is not None and head[0] == base_seq:
        base = head[1]
    else:
        base = _read(run, base_seq)
    delta = deltas.compress(state, base)
    associated_data = _associated_data(run, checkpoint.id, checkpoint.seq)
    checkpoint.encrypted_state = encrypt(run.stream.key, delta, associated_data=associated_data)


def read_state(checkpoint: Checkpoint) -> bytes:
    """Raises `Damaged` if this state, or one that it builds on, is not what was stored."""
    return _read(checkpoint.run, checkpoint.seq)


def read_states(run: Run, seqs: Iterable[int]) -> Iterator[tuple[int, bytes]]:
    """Several states of a run in rising order, with one query and each delta decoded once."""
    wanted = set(seqs)
    needed = sorted({link for seq in wanted for link in deltas.chain(seq)})
    if not needed:
        return
    stored = {row.seq: (row.id, row.encrypted_state) for row in _stored(run.id, *needed)}
    last_use = {deltas.base_seq(seq): seq for seq in needed}
    bases: dict[int | None, bytes] = {None: b""}
    for seq in needed:
        if seq not in stored:
            raise Damaged(f"checkpoint {seq} of run {run.id} is missing")
        checkpoint_id, blob = stored.pop(seq)
        base_seq = deltas.base_seq(seq)
        base = bases.pop(base_seq) if last_use[base_seq] == seq else bases[base_seq]
        delta = decrypt(
            run.stream.key, blob, associated_data=_associated_data(run, checkpoint_id, seq)
        )
        state = deltas.decompress(delta, base)
        if seq in last_use:
            bases[seq] = state
        if seq in wanted:
            yield seq, state


@prepared
def _stored(run_id: UUID, *seqs: int) -> QuerySet[Checkpoint]:
    rows = Checkpoint.objects.filter(run_id=run_id, seq__in=seqs)
    return rows.defer(None).only("seq", "encrypted_state")


def _read(run: Run, seq: int) -> bytes:
    return dict(read_states(run, [seq]))[seq]


def _associated_data(run: Run, checkpoint_id: UUID, seq: int) -> str:
    return f"checkpoint {checkpoint_id} (number {seq} of run {run.id}) state"
