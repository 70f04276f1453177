"""Erase a run and its forks: their keys, their content and their references."""

from collections.abc import Sequence

from django.db.models import Model

from checkpoints import models
from checkpoints.models import ErasedId, Job, Run, Tombstone
from checkpoints.models.transcript import StoredTranscript, TranscriptChunk
from checkpoints.policy.services.tallies import drop_from_totals
from checkpoints.runs.storage.states import clear_head_cache
from checkpoints.search.services.selections import erase_references_to
from records.erasing.related_data import erase_released_holds
from records.erasing.streams import destroy_key, note_for_journal
from records.models import JournalDue, LeftOut, Pack
from records.queries.holds import filings_of
from tenants.models import AgentKey

# Each table whose rows go with their run, and its way to the run. A row comes before those that
# it points at. A test fails on a table that leads to a run and is neither here nor in `KEPT`.
DESTROYED: dict[type[Model], str] = {
    LeftOut: "run",
    models.Hold: "run",
    models.ReplayCase: "source",
    models.QualityMark: "sampled__run",
    models.ActionMark: "draw__run",
    models.Note: "run",
    models.Decision: "review__run",
    models.Route: "review__run",
    models.Review: "run",
    models.KeyBinding: "run",
    models.StoredFindings: "action__run",
    models.Action: "run",
    models.ContentFilter: "run",
    models.PromptFilter: "run",
    models.SearchPassages: "run",
    models.SearchIndex: "run",
    TranscriptChunk: "run",
    StoredTranscript: "run",
    models.TaskWrites: "run",
    models.Rollback: "run",
    models.Checkpoint: "run",
    Pack: "job__run",
    # Only those of a job about this one run. The items of a job about many are kept.
    models.JobItem: "job__run",
    models.Job: "run",
    models.RunTag: "run",
    models.SearchTerm: "run",
}
# These tables hold only ids and keyed hashes, which verification and 410 responses still need.
KEPT = (
    models.JobItem,
    models.SampledRun,
    models.ActionDraw,
    models.RunGrant,
    Tombstone,
    ErasedId,
    models.GapEvent,
)


def erase_family(family: Sequence[Run], *, cause: Tombstone.Cause, job: Job | None) -> None:
    """The caller holds the tenant's lock and `lock_family`, and has checked the holds.

    Nothing is final before `records.erasing.cleanup.finalize_erasures`.
    """
    runs = [run for run in family if run.status != Run.Status.ERASED]
    if not runs:
        return
    filings = filings_of(Run.objects.filter(id__in=[run.id for run in runs]))
    clear_head_cache()
    Pack.objects.covering(runs).destroy(Pack.Removal.ERASED)
    erase_references_to(runs)
    drop_from_totals(runs)
    _remember_ids(runs)
    for run in runs:
        _leave_tombstone(run, cause, job)
    _delete_rows(runs)
    for _, scope, reference in filings:
        erase_released_holds(runs[0].tenant, scope, reference)


def _remember_ids(runs: list[Run]) -> None:
    rows = []
    for model, kind in ErasedId.KINDS.items():
        to_run = "pk" if model is Run else "run"
        found = model._base_manager.filter(**{f"{to_run}__in": [run.id for run in runs]})
        for row_id, run_id in found.values_list("id", to_run):
            rows.append(ErasedId(id=row_id, run_id=run_id, kind=kind))
    ErasedId.objects.bulk_create(rows, batch_size=1000)


def _leave_tombstone(run: Run, cause: Tombstone.Cause, job: Job | None) -> None:
    entry = destroy_key(run.stream, subject=job.id if job else None)
    pinned = AgentKey.objects.filter(agent=run.agent_id, user_id=run.user_id)
    Tombstone.objects.create(
        run=run,
        cause=cause,
        job=job,
        erased_at=entry.at,
        pinned_keys=[str(key.id) for key in pinned],
    )
    run.erase()
    note_for_journal(entry.log_id, JournalDue.Kind.RUN, run.id)


def _delete_rows(runs: list[Run]) -> None:
    """Django's own delete would load every row, and refuse those that protect each other."""
    for model, path in DESTROYED.items():
        rows = model._base_manager.filter(**{f"{path}__in": runs})
        rows._raw_delete(rows.db)
