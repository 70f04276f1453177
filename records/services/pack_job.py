"""The job that makes an evidence pack, in two steps that each commit whole or not at all.

First a draft: the report, the exact content and their manifest, stored together with the entries
that bind the manifest. Then, once those are sealed, the chains and proofs. A worker that takes
over goes on from the draft, so each run gets one `evidence.exported` entry.
"""

from collections.abc import Iterator
from contextlib import suppress
from errno import EDQUOT, EFBIG, ENOSPC
from itertools import islice, takewhile
from zipfile import ZipFile

from django.utils import timezone

from audit.chains import entries_of
from audit.database import process_lock
from audit.keys.encryption import Damaged
from audit.models import Entry, Seal
from audit.refusals import Refusal
from audit.seals.sealing import CannotSeal, seal_now
from audit.seals.trees import tlog_proofs
from audit.transactions import service
from checkpoints.jobs.services.jobs import end_job, lock_job
from checkpoints.models import Job, JobItem, Run
from checkpoints.runs.services.locks import lock_runs
from records.events import Event
from records.models import Pack
from records.queries.packs import runs_in
from records.reading import pack_format as files
from records.reading.pack_checking import check_pack
from records.services import exports
from records.services.pack_draft import write_draft, write_member
from records.storage import packs as storage
from records.storage.chunked_files import ChunkedFile
from records.storage.packs import ChunkList
from tenants.access import refuse_if_suspended

_PROOFS_AT_ONCE = 200


def do_export_job(job: Job) -> None:
    """Beat sends a slow job again, so a lock keeps those repeats from taking every thread."""
    # One lock serves all of a tenant's jobs, since on SQLite each is a file. Beat sends a job that
    # waits again.
    with suppress(BlockingIOError), process_lock(f"export {job.tenant_id}", wait=False):
        _export(job)


def _export(job: Job) -> None:
    try:
        storage.delete_unlisted_chunks(Pack.objects.get(job=job))
        if Pack.objects.filter(job=job, encrypted_chunk_list=b"", encrypted_archive=b"").exists():
            _bind(job, *_draft(job))
        seal = seal_now(job.tenant.log)
        assert seal is not None
        _finish(job, _complete(job, seal))
        storage.delete_unlisted_chunks(Pack.objects.get(job=job))
    except (_Ended, Job.DoesNotExist, Pack.DoesNotExist):
        pass  # Erasing a run deletes the jobs that are about it alone.
    except Refusal as refusal:
        _fail(job, refusal.detail)
    except OSError as error:
        _fail(job, f"The worker cannot write to its data folder: {error.strerror}.")
    except CannotSeal as trouble:
        # Beat sends the job again, and it goes on from its draft once there is room.
        if getattr(trouble.__cause__, "errno", None) not in (ENOSPC, EDQUOT, EFBIG):
            _fail(job, f"The log cannot be sealed: {trouble}. Ask an operator to run verify_log.")
    except (Damaged, files.BadPack) as damage:
        problem = str(damage).rstrip(".")
        _fail(job, f"The record is damaged: {problem}. Ask an operator to run verify_log.")


class _Ended(Exception):
    """The job was cancelled, or another worker has taken it over."""


def _touch(job: Job, **progress: int) -> None:
    """Record progress, which stops beat from sending the job again. Raises if the job has ended."""
    active = Job.objects.filter(id=job.id, status__in=Job.ACTIVE)
    if not active.update(touched_at=timezone.now(), **progress):
        raise _Ended


def _pack_of(job: Job) -> Pack:
    """Reload the pack. Raises a refusal if its exporter may no longer have it."""
    pack = Pack.objects.get(job=job)
    refuse_if_suspended(job.asked_by, slug=job.tenant.slug)
    exports.require_access(pack, list(runs_in(job).only("id")), pack.job.asked_by)
    return pack


def _draft(job: Job) -> tuple[ChunkList, str]:
    """The ZIP so far, and its manifest's hash."""
    pack = _pack_of(job)
    with ChunkedFile() as file:
        manifest_sha256 = write_draft(pack, file, lambda done: _touch(job, steps_done=done))
        return storage.store_chunks(pack, file, lambda: _touch(job)), manifest_sha256


@service
def _bind(job: Job, draft: ChunkList, manifest_sha256: str) -> None:
    runs = lock_runs(runs_in(job))
    _touch(job, steps_done=len(runs))
    pack = _pack_of(job)
    if not pack.encrypted_chunk_list:
        _keep(pack, draft)
        exports.log_in_runs(
            pack, runs, Event.EXPORTED, actor=job.asked_by, manifest_sha256=manifest_sha256
        )


def _keep(pack: Pack, chunks: ChunkList, **changes: object) -> None:
    if not storage.is_stored(chunks):
        raise _Ended
    pack.chunk_list = chunks.dump()
    # An erasure that holds none of these runs' locks may just have destroyed the pack.
    if not Pack.objects.filter(id=pack.id, removed="").update(
        encrypted_chunk_list=pack.encrypted_chunk_list, encrypted_archive=b"", **changes
    ):
        raise Damaged("the pack is gone")


def _complete(job: Job, seal: Seal) -> ChunkList:
    """Add the chains and proofs, and verify the pack."""
    pack = _pack_of(job)
    if pack.size:
        raise _Ended
    with storage.open_archive(pack) as file:
        with ZipFile(file, "a") as archive:
            write_member(archive, files.SEAL, [seal.note.encode()])
            for run in runs_in(job).select_related("stream").order_by("created_at"):
                _add_chain(archive, pack, run, seal)
        _touch(job)
        check_pack(file, job.tenant.log.verifier_key)
        return storage.store_chunks(pack, file, lambda: _touch(job))


def _add_chain(archive: ZipFile, pack: Pack, run: Run, seal: Seal) -> None:
    export = run.stream.entries.get(event=Event.EXPORTED, subject_id=pack.job_id)

    def entries() -> Iterator[Entry]:
        return takewhile(lambda entry: entry.seq <= export.seq, entries_of(run.stream))

    lines = (entry.canonical() + b"\n" for entry in entries())
    write_member(archive, files.entries_file(run.id), lines)
    write_member(archive, files.binding_file(run.id), [files.opening(export.salted_content())])
    proofs = _proofs(pack.job, entries(), seal)
    if pack.encrypted_chunk_list:
        write_member(archive, files.proofs_file(run.id), proofs)
        return
    # The first release made this draft, whose manifest says that the pack is in format 1.
    for seq, proof in enumerate(proofs, 1):
        write_member(archive, files.proof_file(run.id, seq), [proof])


def _proofs(job: Job, entries: Iterator[Entry], seal: Seal) -> Iterator[bytes]:
    while batch := list(islice(entries, _PROOFS_AT_ONCE)):
        _touch(job)
        for entry, proof in zip(batch, tlog_proofs(batch, seal), strict=True):
            if proof is None:
                raise Damaged(f"entry {entry.seq} of run {entry.stream_id} is under no seal")
            yield proof.encode()


@service
def _finish(job: Job, archive: ChunkList) -> None:
    lock_runs(runs_in(job))
    _touch(job)
    _keep(_pack_of(job), archive, size=archive.size, expires_at=exports.expiry())
    job.items.update(outcome=JobItem.Outcome.EXPORTED)
    end_job(lock_job(job), Job.Status.DONE)


@service
def _fail(job: Job, error: str) -> None:
    if Job.objects.filter(id=job.id).exists() and (job := lock_job(job)).is_active:
        # An erasure during the export looks like damage, so report the erasure instead.
        gone = Pack.objects.get(job=job).gone
        Pack.objects.filter(job=job).destroy(Pack.Removal.UNFINISHED)
        end_job(job, Job.Status.FAILED, error=gone.label if gone else error)
