"""Write and read a task's writes. They mostly recur in a state, so they are stored against one."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain

from audit.keys.encryption import decrypt, encrypt
from checkpoints.models import Run, TaskWrites
from checkpoints.runs.storage import deltas
from checkpoints.runs.storage.states import read_states

_SAMPLE_BYTES = 64


def store_writes(row: TaskWrites, content: bytes, base: bytes) -> None:
    """`base` is the state of the checkpoint `row.base_seq`, or empty if there is none."""
    delta = deltas.compress(content, _from_recurrence(content, base))
    row.encrypted_content = encrypt(row.stream.key, delta, associated_data=_associated_data(row))


def _from_recurrence(content: bytes, base: bytes) -> bytes:
    """The tail of `base`, from where the writes appear in it. A shorter base compresses faster.

    A delta counts back from its base's end, so it decodes against the whole state too.
    """
    middle = len(content) // 2
    found = base.rfind(content[middle : middle + _SAMPLE_BYTES])
    return base[max(found - len(content), 0) :]


def read_writes(run: Run, rows: Iterable[TaskWrites]) -> Iterator[tuple[TaskWrites, bytes]]:
    """Each row with its exact bytes, in no set order. Raises `Damaged` as `read_state` does."""
    by_base: dict[int | None, list[TaskWrites]] = defaultdict(list)
    for row in rows:
        by_base[row.base_seq].append(row)
    bases = read_states(run, [seq for seq in by_base if seq is not None])
    for seq, base in chain([(None, b"")], bases):
        for row in by_base[seq]:
            delta = decrypt(
                run.stream.key, row.encrypted_content, associated_data=_associated_data(row)
            )
            yield row, deltas.decompress(delta, base)


def writes_digest(row: TaskWrites, content: bytes) -> str:
    """The hash that the row's audit entry records, and that verification checks."""
    return hashlib.sha256(f"{row.namespace}\0{row.framework_id}\0".encode() + content).hexdigest()


def _associated_data(row: TaskWrites) -> str:
    return f"writes {row.id} (run {row.run_id}, base {row.base_seq})"
