"""Many rows like one that the services made. They read as real ones do, but would not verify."""

import uuid
from datetime import timedelta

from django.db import connection, models

from audit.installation import new_wrapped_key
from audit.keys.encryption import encrypt
from audit.models import Entry, Stream
from checkpoints.models import Run, RunTag, SearchTerm
from checkpoints.runs.storage import deltas
from checkpoints.runs.storage.states import _associated_data, read_state


def like(row, **changes):
    """An unsaved copy, with the content encrypted for its own id."""
    columns = [field.attname for field in row._meta.concrete_fields]
    made = type(row)(**{column: getattr(row, column) for column in columns})
    made._state.fields_cache = dict(row._state.fields_cache)
    made.id = uuid.uuid4() if isinstance(row._meta.pk, models.UUIDField) else None
    for name, value in changes.items():
        setattr(made, name, value)
    for column in columns:
        name = column.removeprefix("encrypted_")
        if name not in (column, "state", "content") and getattr(row, column):
            setattr(made, name, getattr(row, name))
    return made


def saved(rows):
    rows = list(rows)
    return type(rows[0]).objects.bulk_create(rows, batch_size=500)


def analyse():
    """Autovacuum cannot see a test's rows, and PostgreSQL would plan as if for empty tables."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("ANALYZE")


def log_like(original, rows):
    """For each row, an entry like the first one that is about `original`."""
    entry = Entry.objects.filter(subject_id=original.id).earliest("id")
    salted, entries, streams = entry.salted_content(), [], {}
    for row in rows:
        if row.stream.id not in streams:
            streams[row.stream.id] = Stream.objects.get(id=row.stream.id)
        stream = streams[row.stream.id]
        stream.length += 1
        made = like(entry, stream=stream, seq=stream.length, subject_id=row.id)
        made.encrypted_content = encrypt(stream.key, salted, associated_data=made.associated_data)
        entries.append(made)
    saved(entries)
    Stream.objects.bulk_update(streams.values(), ["length"])


def add_steps(run_id, total):
    """Steps up to `total`, each with the state that all the run's steps must have so far."""
    run = Run.objects.get(id=run_id)
    state = read_state(head := run.checkpoints.get(seq=run.head_seq))
    steps = [like(head, seq=seq) for seq in range(run.head_seq + 1, total + 1)]
    _encrypt(steps, deltas.compress(state, state))
    log_like(head, saved(steps))
    run.change(head=steps[-1], head_seq=total)


def add_runs(run_id, number):
    """Runs like this one, which has one step."""
    run = Run.objects.get(id=run_id)
    streams = [like(run.stream, length=0) for _ in range(number)]
    for stream in streams:
        stream.wrapped_key = new_wrapped_key(associated_data=stream.key_associated_data)
    runs = [like(run, stream=stream, name=str(stream.id)) for stream in saved(streams)]
    head = run.checkpoints.get()
    for place, each in enumerate(runs, Run.objects.count()):
        # With equal times, their random ids would decide which runs a page lists.
        each.created_at += timedelta(microseconds=place)
        each.head = like(head, run=each)
    steps = [each.head for each in runs]
    _encrypt(steps, deltas.compress(read_state(head), b""))
    saved(runs)
    log_like(head, saved(steps))
    tags, terms = list(RunTag.objects.filter(run=run)), list(run.terms.all())
    saved(like(tag, run=each) for each in runs for tag in tags)
    saved(SearchTerm(run=each, term=term.term) for each in runs for term in terms)
    return runs


def _encrypt(steps, delta):
    for step in steps:
        associated_data = _associated_data(step.run, step.id, step.seq)
        step.encrypted_state = encrypt(step.stream.key, delta, associated_data=associated_data)
