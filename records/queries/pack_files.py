"""The files that only a revealed pack has: each entry's opening, and the bytes that it binds."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple, TypeVar

from django.db.models.functions import Length

from audit.chains import entries_of
from audit.models import Entry
from checkpoints.events import Event
from checkpoints.models import Decision, Run, TaskWrites
from checkpoints.runs.storage import deltas
from checkpoints.runs.storage.states import read_states
from checkpoints.runs.storage.writes import read_writes
from checkpoints.timeline.queries.places import ACTIONS, STEPS
from records.reading import pack_format as files

T = TypeVar("T")

_ROWS_AT_ONCE = 256
_BYTES_AT_ONCE = 8 * 1024 * 1024
# Reading a large base takes longer than a smaller task output is worth.
_SMALLEST_WITH_A_BASE = 16 * 1024
_RESULTS = (Event.ACTION_DONE, Event.DISPUTE_SETTLED)


class File(NamedTuple):
    name: str
    parts: Iterable[bytes]
    # For a compressed file, what the manifest says about how to read and check it.
    decoding: files.Decoding | None = None


class _State(NamedTuple):
    file: str | None = None
    namespace: str = ""
    content: bytes = b""


def exact_files(run: Run) -> Iterator[File]:
    """Each state of a chat repeats the one before, so it is compressed against that one."""
    openings = (files.opening(entry.salted_content()) for entry in entries_of(run.stream))
    yield File(files.contents_file(run.id), openings)
    states, outputs = _states(run), task_outputs(run)
    outputs_of_entry = count_task_outputs(run)
    newest = root = _State()
    for entry in entries_of(run.stream):
        if entry.event in STEPS:
            name, namespace = (
                files.state_file(run.id, entry.seq),
                entry.content.get("namespace", ""),
            )
            # A subgraph's states come between the root graph's, and may hold nothing of the chat.
            base = newest if newest.namespace == namespace else root
            newest = _State(name, namespace, next(states))
            root = root if namespace else newest
            yield File(name, [deltas.compress(newest.content, base.content)], {"base": base.file})
        for row, content in islice(outputs, outputs_of_entry[entry.id]):
            name = files.writes_file(run.id, entry.seq, row.position)
            base = newest if len(content) > _SMALLEST_WITH_A_BASE else _State()
            decoding = files.Decoding(
                base=base.file, namespace=row.namespace, framework_id=row.framework_id
            )
            yield File(name, [deltas.compress(content, base.content)], decoding)
        for kind, document in _documents(run, entry):
            # An outcome that was replaced later is in the content of the entry that replaced it.
            is_logged = hashlib.sha256(document).hexdigest() == files.logged_hash(
                entry.content, kind
            )
            if document and (is_logged or kind != "result"):
                yield File(files.exact_file(run.id, entry.seq, kind), [document])


def _states(run: Run) -> Iterator[bytes]:
    return (state for _, state in read_states(run, run.checkpoints.values_list("seq", flat=True)))


def task_outputs(run: Run) -> Iterator[tuple[TaskWrites, bytes]]:
    """In the order of the log."""
    rows = run.task_writes.order_by("entry_id", "position")
    for ids in _batches(rows.values_list("id", Length("encrypted_content"))):
        batch = list(rows.filter(id__in=ids))
        # They are read in another order, and a small delta may be a large output.
        early = {}
        for row, content in read_writes(run, batch):
            if row is batch[0]:
                yield batch.pop(0), content
            else:
                early[row.id] = deltas.compress(content, b"")
            while batch and batch[0].id in early:
                yield batch[0], deltas.decompress(early.pop(batch.pop(0).id), b"")


def count_task_outputs(run: Run) -> Counter[int]:
    """By the id of their entry."""
    return Counter(run.task_writes.values_list("entry_id", flat=True))


def _batches(sized: Iterable[tuple[T, int]]) -> Iterator[list[T]]:
    batch, total = list[T](), 0
    for key, size in sized:
        if len(batch) == _ROWS_AT_ONCE or (batch and total + size > _BYTES_AT_ONCE):
            yield batch
            batch, total = [], 0
        batch.append(key)
        total += size
    yield batch


def _documents(run: Run, entry: Entry) -> Iterator[tuple[str, bytes]]:
    if entry.event in STEPS and entry.content["plan_sha256"]:
        yield "plan", run.checkpoints.get(seq=entry.content["seq"]).plan
    elif entry.event in ACTIONS:
        yield "params", run.actions.get(id=str(entry.subject_id)).claimed_params
    elif entry.event == Event.REVIEW_EDITED:
        yield "params", Decision.objects.get(id=entry.content["decision"]).params
    elif entry.event == Event.ACTION_RELEASED:
        yield "params", run.actions.get(id=str(entry.subject_id)).params
    elif entry.event in _RESULTS:
        yield "result", run.actions.get(id=str(entry.subject_id)).result
