"""Ask for an evidence pack, download it, and let it expire."""

import json
from datetime import datetime, timedelta
from http import HTTPStatus

from django.conf import settings
from django.db.models import Q
from django.utils import timezone

from audit.actors import SYSTEM, Actor
from audit.recording import open_stream, record
from audit.refusals import Forbidden, NotFound, Refusal, find_one
from audit.transactions import service
from checkpoints.jobs.services.jobs import lock_job, start_job
from checkpoints.models import Job, JobItem, Run
from checkpoints.runs.services import viewing
from checkpoints.runs.services.locks import lock_runs
from checkpoints.search.queries.selections import Selection, nothing_selected
from records.events import Event
from records.models import Pack
from records.queries.packs import runs_in
from records.services import pack_limits
from records.services.outdated_packs import is_outdated
from records.storage.chunked_files import ChunkedFile
from records.storage.packs import delete_chunks_of_removed_packs, open_archive
from tenants import text
from tenants.access import Caller, Right, require
from tenants.models import Person


class PackGone(Refusal):
    status = HTTPStatus.GONE


@service
def request_export(
    selection: Selection, *, actor: Caller, reveal: bool = False, reason: str = ""
) -> Job:
    tenant = selection.tenant
    selected = list(selection.runs(actor)[: settings.MAX_PACK_RUNS + 1])
    only_run = selected[0] if len(selected) == 1 else None
    stream = only_run.stream if only_run else None
    require(actor, Right.EXPORT, tenant.id, stream=stream)
    assert isinstance(actor, Person)
    if reveal:
        require(actor, Right.REVEAL, tenant.id, stream=stream)
    reason = text.prose("reason", reason, required=reveal)
    if not selected:
        raise nothing_selected()
    pack_limits.refuse_too_many_runs(len(selected))
    runs = lock_runs(Run.objects.filter(id__in=[run.id for run in selected]))
    if not _sees_all(runs, actor):
        raise NotFound("run")
    pack_limits.refuse_what_cannot_fit(runs, is_revealed=reveal)

    job = Job(tenant=tenant, run=only_run, kind=Job.Kind.EXPORT, asked_by=actor)
    job.steps = len(runs) + 1
    if not only_run:
        job.own_stream = open_stream(tenant.log_id, "job", id=job.id)
        job.reason = reason
    job.request = json.dumps({"reveal": reveal}).encode()
    pack = Pack(job=job, expires_at=expiry())
    pack.scope, pack.reason = selection.scope.dump(), reason
    log_in_runs(pack, runs, Event.EXPORT_ASKED, actor=actor, reason=_reason_of(pack))
    start_job(job, awaits_approval=False, items=[JobItem(job=job, run=run) for run in runs])
    pack.save(force_insert=True)
    return job


def _reason_of(pack: Pack) -> str:
    """Prefer the job's `SharedReason`, which is not copied into each run's log."""
    return pack.job.reason or pack.reason


def expiry() -> datetime:
    return timezone.now() + timedelta(days=settings.PACK_DAYS)


def log_in_runs(pack: Pack, runs: list[Run], event: Event, *, actor: Actor, **content: str) -> None:
    """An entry does not say how many runs there are, since some may be restricted."""
    content["masking"] = "with masked values revealed" if pack.is_revealed else "masked"
    for run in sorted(runs, key=lambda run: run.stream_id):
        record(run.stream, event, actor=actor, subject=pack.job_id, content=content)


def require_access(pack: Pack, runs: list[Run], actor: Caller) -> None:
    """Roles and grants change, so this holds when a pack is made and at each download."""
    job = pack.job
    require(actor, Right.EXPORT, job.tenant_id, stream=job.stream)
    if gone := pack.gone:
        raise PackGone(gone.value, gone.label)
    if not _sees_all(runs, actor):
        detail = "This pack holds a run that you may no longer see. Export the others again."
        raise Forbidden("forbidden", detail, stream=job.stream)
    if pack.is_revealed:
        require(actor, Right.REVEAL, job.tenant_id, stream=job.stream)
        if actor.id != job.asked_by_id:
            detail = "A revealed pack is only for the person who gave the reason. Export your own."
            raise Forbidden("forbidden", detail, stream=job.stream)


def _sees_all(runs: list[Run], actor: Caller) -> bool:
    seen = Run.objects.visible_to(actor, with_replays=True).filter(id__in=[run.id for run in runs])
    return seen.count() == len(runs)


def download_pack(job: Job, *, actor: Caller) -> ChunkedFile:
    """The ZIP is read outside any transaction, both here and by the caller."""
    pack, runs = _downloadable(job, actor=actor)
    _log_download(job, actor=actor, shows_a_secret=is_outdated(pack, runs))
    return open_archive(pack)


@service
def _downloadable(job: Job, *, actor: Caller) -> tuple[Pack, list[Run]]:
    runs = lock_runs(runs_in(job))
    pack = find_one(Pack.objects.filter(job=job), "pack")
    require_access(pack, runs, actor)
    if pack.job.status != Job.Status.DONE:
        detail = f"There is no pack to download, since its job is {pack.job.status}."
        raise Refusal("job_unfinished", detail, stream=job.stream)
    return pack, runs


@service
def _log_download(job: Job, *, actor: Caller, shows_a_secret: bool) -> None:
    pack, runs = _downloadable(job, actor=actor)
    if shows_a_secret:
        detail = "This pack shows a value that has since been found to be a secret. Export again."
        raise Refusal("pack_outdated", detail, stream=pack.stream)
    log_in_runs(pack, runs, Event.PACK_DOWNLOADED, actor=actor)
    for run in runs if pack.is_revealed else ():
        viewing.reveal(
            run,
            "an evidence pack",
            actor=actor,
            subject=job.id,
            reason=_reason_of(pack),
            did="downloaded",
        )


def file_name(job: Job) -> str:
    """The name holds no customer or case reference, since file names get shared."""
    return f"evidence-{job.created_at:%Y-%m-%d}-{job.id.hex[:8]}.zip"


def remove_old_packs() -> None:
    abandoned = Q(job__status__in=[Job.Status.FAILED, Job.Status.CANCELLED])
    due = Pack.objects.filter(Q(expires_at__lte=timezone.now()) | abandoned, removed="")
    for pack in due.select_related("job"):
        _remove(pack)
    delete_chunks_of_removed_packs()


@service
def _remove(pack: Pack) -> None:
    job, row = lock_job(pack.job), Pack.objects.filter(id=pack.id)
    if job.status != Job.Status.DONE:
        row.destroy(Pack.Removal.UNFINISHED)
    elif row.filter(expires_at__lte=timezone.now()).destroy(Pack.Removal.EXPIRED):
        record(job.stream, Event.PACK_EXPIRED, actor=SYSTEM, subject=job.id)
