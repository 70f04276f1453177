"""The job that makes an evidence pack, in two steps that each commit whole or not at all.

First a draft: the report, the exact content and their manifest, stored together with the entries
that bind the manifest. Then, once those are sealed, the chains and proofs. A worker that takes
over goes on from the draft, so each run gets one `evidence.exported` entry.
"""

import hashlib
import io
import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, takewhile
from zipfile import ZIP_DEFLATED, ZipFile

from django.conf import settings
from django.utils import timezone

from audit.chains import entries_of
from audit.database import process_lock, snapshot
from audit.keys.encryption import Damaged
from audit.models import Seal
from audit.refusals import Refusal
from audit.seals.sealing import CannotSeal, seal_now
from audit.seals.trees import tlog_proofs
from audit.transactions import service
from checkpoints.jobs.services.jobs import end_job, lock_job
from checkpoints.models import Job, JobItem, Run
from checkpoints.runs.services.locks import lock_runs
from records.checks.whole_log import stream_findings
from records.events import Event
from records.models import Pack
from records.queries import pack_contents
from records.queries.packs import runs_in
from records.reading import pack_format as files
from records.reading.pack_archive import LONGEST_DIRECTORY
from records.reading.pack_checking import check_pack
from records.services import exports
from tenants.access import refuse_if_suspended

_PROOFS_AT_ONCE = 200


def do_export_job(job: Job) -> None:
    """Beat sends a slow job again, so a lock keeps those repeats from taking every thread."""
    # A few locks serve all jobs, since on SQLite each is a file. Beat sends a job that waits again.
    with suppress(BlockingIOError), process_lock(f"export {job.id.hex[0]}", wait=False):
        _export(job)


def _export(job: Job) -> None:
    try:
        if not Pack.objects.filter(job=job).exclude(encrypted_archive=b"").exists():
            _bind(job, *_draft(job))
        seal = seal_now(job.tenant.log)
        assert seal is not None
        if archive := _complete(job, seal):
            _finish(job, archive)
    except (_Ended, Job.DoesNotExist, Pack.DoesNotExist):
        pass  # Erasing a run deletes the jobs that are about it alone.
    except Refusal as refusal:
        _fail(job, refusal.detail)
    except CannotSeal as trouble:
        _fail(job, f"The log cannot be sealed: {trouble}. Ask an operator to run verify_log.")
    except (Damaged, files.BadPack) as damage:
        problem = str(damage).rstrip(".")
        _fail(job, f"The record is damaged: {problem}. Ask an operator to run verify_log.")


class _Ended(Exception):
    """The job was cancelled, or another worker has finished it."""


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


class _Draft:
    def __init__(self) -> None:
        self.buffer, self.size = io.BytesIO(), 0
        self.archive = ZipFile(self.buffer, "w", ZIP_DEFLATED)
        self.listed: dict[str, files.Listed] = {}

    def count(self, size: int) -> None:
        self.size += size
        if self.size > settings.MAX_PACK_BYTES:
            raise exports.too_many_bytes()

    def add(self, name: str, content: bytes) -> None:
        self.archive.writestr(name, content)
        self.listed[name] = {"sha256": hashlib.sha256(content).hexdigest(), "size": len(content)}


def _draft(job: Job) -> tuple[bytes, str]:
    """The ZIP so far, and its manifest's hash. Each run is read at one moment, with no lock."""
    pack, draft, sections = _pack_of(job), _Draft(), []
    runs = runs_in(job).with_status_flags().select_related("agent", "stream")
    with draft.archive, timezone.override(job.asked_by.time_zone or "UTC"):
        for done, run_id in enumerate(runs.order_by("created_at").values_list("id", flat=True)):
            _touch(job, steps_done=done)
            with snapshot():
                run = runs.get(id=run_id)
                # The report is made from the working tables, and the seal would vouch for it.
                for finding in stream_findings(job.tenant.log, [run.stream_id]):
                    raise Damaged(f"in run {run.id}, {finding.text}")
                sections.append((run, pack_contents.run_section(run, revealed=pack.is_revealed)))
                draft.count(len(sections[-1][1].encode()))
                for name, content in pack_contents.exact_files(run) if pack.is_revealed else ():
                    draft.count(len(content))
                    draft.add(name, content)
        draft.add(files.REPORT, pack_contents.report(pack, sections))
        manifest = files.Manifest(
            format=files.FORMAT,
            job=str(job.id),
            revealed=pack.is_revealed,
            runs={str(run.id): run.stream.length for run, _ in sections},
            files=draft.listed,
        )
        text = json.dumps(manifest, indent=1).encode() + b"\n"
        draft.archive.writestr(files.MANIFEST, text)
    return draft.buffer.getvalue(), hashlib.sha256(text).hexdigest()


@service
def _bind(job: Job, draft: bytes, manifest_sha256: str) -> None:
    runs = lock_runs(runs_in(job))
    _touch(job, steps_done=len(runs))
    pack = _pack_of(job)
    if not pack.encrypted_archive:
        pack.archive = draft
        pack.save(update_fields=["encrypted_archive"])
        exports.log_in_runs(
            pack, runs, Event.EXPORTED, actor=job.asked_by, manifest_sha256=manifest_sha256
        )


def _complete(job: Job, seal: Seal) -> bytes | None:
    """Add the chains and proofs, and verify the pack. None if another worker finished first."""
    pack = _pack_of(job)
    pack.refresh_from_db(fields=["size", "encrypted_archive"])
    if pack.size:
        return None
    buffer = io.BytesIO(pack.archive)
    with ZipFile(buffer, "a", ZIP_DEFLATED) as archive:
        archive.writestr(files.SEAL, seal.note)
        for run in runs_in(job).select_related("stream").order_by("created_at"):
            for name, content in _chain_files(job, run, seal):
                archive.writestr(name, content)
        files_end = archive.start_dir
    if buffer.getbuffer().nbytes - files_end > LONGEST_DIRECTORY:
        raise exports.PackTooLarge(LONGEST_DIRECTORY, "bytes of file names")
    check_pack(buffer, job.tenant.log.verifier_key)
    return buffer.getvalue()


def _chain_files(job: Job, run: Run, seal: Seal) -> Iterator[tuple[str, bytes | str]]:
    export = run.stream.entries.get(event=Event.EXPORTED, subject_id=job.id)
    entries = takewhile(lambda entry: entry.seq <= export.seq, entries_of(run.stream))
    lines = []
    while batch := list(islice(entries, _PROOFS_AT_ONCE)):
        _touch(job)
        for entry, proof in zip(batch, tlog_proofs(batch, seal), strict=True):
            if proof is None:
                raise Damaged(f"entry {entry.seq} of run {run.id} is under no seal")
            lines.append(entry.canonical() + b"\n")
            yield files.proof_file(run.id, entry.seq), proof
    yield files.entries_file(run.id), b"".join(lines)
    yield files.binding_file(run.id), files.opening(export.salted_content())


@service
def _finish(job: Job, archive: bytes) -> None:
    lock_runs(runs_in(job))
    _touch(job)
    pack = _pack_of(job)
    pack.archive, pack.size, pack.expires_at = archive, len(archive), exports.expiry()
    pack.save(update_fields=["encrypted_archive", "size", "expires_at"])
    job.items.update(outcome=JobItem.Outcome.EXPORTED)
    end_job(lock_job(job), Job.Status.DONE)


@service
def _fail(job: Job, error: str) -> None:
    if Job.objects.filter(id=job.id).exists() and (job := lock_job(job)).is_active:
        # An erasure during the export looks like damage, so report the erasure instead.
        gone = Pack.objects.get(job=job).gone
        Pack.objects.filter(job=job).destroy(Pack.Removal.UNFINISHED)
        end_job(job, Job.Status.FAILED, error=gone.label if gone else error)
