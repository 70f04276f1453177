"""Cut a whole timeline into parts, so that a report never holds much of a run in memory."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from django.db.models.functions import Length

from checkpoints.models import Run
from checkpoints.timeline.queries.places import Place

_MOST_PLACES = 400
_MOST_BYTES = 4_000_000
# About how much larger text is than its compressed form.
_COMPRESSION = 3


def in_parts(run: Run, places: list[Place]) -> Iterator[list[Place]]:
    """A checkpoint and its turns stay together."""
    sizes = _sizes_by_entry(run)
    part, size = list[Place](), 0
    for entry_id, together in groupby(places, key=lambda place: place.entry_id):
        if part and (len(part) >= _MOST_PLACES or size + sizes[entry_id] > _MOST_BYTES):
            yield part
            part, size = [], 0
        part += together
        size += sizes[entry_id]
    if part:
        yield part


def _sizes_by_entry(run: Run) -> Counter[int]:
    """Roughly how many bytes each entry's rows are made from. No content is read for this."""
    sizes, of_subject, before = Counter[int](), {}, 0
    steps = run.checkpoints.order_by("seq")
    for entry_id, size, stored in steps.values_list("entry_id", "size", Length("encrypted_state")):
        sizes[entry_id], before = max(size - before, stored * _COMPRESSION), size
    documents = ("claimed_params", "edited_params", "result", "other_report")
    lengths = [Length(f"encrypted_{name}") for name in documents]
    for action_id, review_id, *each in run.actions.values_list("id", "review", *lengths):
        of_subject[action_id] = of_subject[review_id or action_id] = sum(each)
    entries = run.stream.entries.values_list("id", "subject_id", Length("encrypted_content"))
    for entry_id, subject_id, length in entries:
        sizes[entry_id] += length + of_subject.get(subject_id, 0)
    return sizes
