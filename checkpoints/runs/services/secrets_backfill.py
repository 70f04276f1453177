"""Learn the secrets of runs that an earlier version stored.

Reading a state needs the current code, so the migration only sets `learning_due`.
"""

import logging
from collections.abc import Iterator
from contextlib import suppress

from django.apps import apps
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from audit.chains import entries_of
from audit.content import all_content
from audit.database import rewrite_tables
from audit.keys.encryption import Damaged
from audit.references import ReferenceField, TermField
from audit.transactions import service
from checkpoints.content.masking.masker import TOO_MANY
from checkpoints.content.masking.secret_search import find_secrets, secrets_in
from checkpoints.content.parsing.graph_states import GraphState, read_task
from checkpoints.models import Decision, Run
from checkpoints.runs.services.locks import lock_run_even_if_erased
from checkpoints.runs.services.secrets import remember_secrets, secrets_in_content, written_values
from checkpoints.runs.storage.states import read_states
from checkpoints.runs.storage.writes import read_writes
from checkpoints.visibility.masking import secrets_of

logger = logging.getLogger(__name__)

_AT_ONCE = 64


def backfill_secrets(**signal: object) -> None:
    """Each run is a transaction of its own, so work that was cut short goes on where it ended."""
    executor = MigrationExecutor(connection)
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        return
    # Oldest first, so that a fork finds what it inherits.
    due = Run.objects.filter(learning_due=True).order_by("created_at")
    if not due.exists():
        return
    logger.info("Reading %d stored runs for the secrets that they hold", due.count())
    while runs := list(due[:_AT_ONCE]):
        for run in runs:
            _backfill_run(run)
    rewrite_tables(_tables_with_references())


def _tables_with_references() -> list[str]:
    return [
        model._meta.db_table
        for model in apps.get_models()
        if any(isinstance(each, ReferenceField | TermField) for each in model._meta.fields)
    ]


@service
def _backfill_run(run: Run) -> None:
    run = lock_run_even_if_erased(run)
    if run.status != Run.Status.ERASED:
        try:
            for found in _secrets_stored(run):
                remember_secrets(run, found)
        except Damaged:
            with suppress(Damaged):
                remember_secrets(run, [TOO_MANY])
    run.change(learning_due=False)


def _secrets_stored(run: Run) -> Iterator[frozenset[str]]:
    if run.forked_from:
        yield secrets_of(run.forked_from.run)
    for entry in entries_of(run.stream):
        yield find_secrets(*(each for each in entry.content.values() if isinstance(each, str)))
    decisions = Decision.objects.filter(review__run=run).select_related("review__run__stream")
    for rows in (run.actions.all(), run.checkpoints.exclude(encrypted_plan=b""), decisions):
        for row in rows.iterator(20):
            yield secrets_in_content(all_content(row))
    is_graph = dict(run.checkpoints.order_by("seq").values_list("seq", "framework"))
    seqs = list(is_graph)
    for start in range(0, len(seqs), _AT_ONCE):
        for seq, state in read_states(run, seqs[start : start + _AT_ONCE]):
            yield find_secrets(GraphState(state).view()) if is_graph[seq] else secrets_in(state)
    ids = list(run.task_writes.order_by("entry_id").values_list("id", flat=True))
    for start in range(0, len(ids), _AT_ONCE):
        writes = run.task_writes.filter(id__in=ids[start : start + _AT_ONCE])
        for _, content in read_writes(run, writes):
            yield find_secrets(*written_values(read_task(content)))
