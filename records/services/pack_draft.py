"""Write the part of a pack that its manifest binds: the report and the exact content."""

import hashlib
import json
from collections.abc import Callable, Iterable
from time import localtime
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

from django.utils import timezone

from audit.database import snapshot
from audit.keys.encryption import Damaged
from checkpoints.conversations.services.transcripts import transcripts_of
from checkpoints.models import Run
from records.checks.whole_log import stream_findings
from records.models import Pack
from records.queries import pack_contents
from records.queries.pack_files import File, exact_files
from records.queries.packs import holds_in, runs_in
from records.reading import pack_format as files
from records.services import pack_limits
from records.storage.chunked_files import ChunkedFile


def write_draft(pack: Pack, file: ChunkedFile, advance: Callable[[int], None]) -> str:
    """Returns the manifest's hash. Each run is read at one moment, with no lock.

    `advance` is told how many runs are done, and may write.
    """
    job, done = pack.job, list[Run]()
    runs = runs_in(job).with_status_flags().select_related("agent", "stream")
    ids = list(runs.order_by("created_at").values_list("id", flat=True))
    with (
        ZipFile(file, "w") as archive,
        # A ZIP takes one file at a time, and the report starts with a list of all its runs.
        ChunkedFile() as sections,
        timezone.override(job.asked_by.time_zone or "UTC"),
    ):
        draft = _Draft(archive, runs=len(ids), is_revealed=pack.is_revealed)
        for run_id in ids:
            advance(len(done))
            # This stores what is new in the conversation, which cannot be done in a snapshot.
            transcripts_of(runs.filter(id=run_id))
            with snapshot():
                if not (run := runs.filter(id=run_id).first()):
                    raise Damaged(f"run {run_id} is gone")
                holds = holds_in(pack, run)
                # The report is made from the working tables, and the seal would vouch for it.
                streams = {run.stream_id, *(hold.stream_id for hold in holds if not hold.run_id)}
                for finding in stream_findings(job.tenant.log, list(streams)):
                    raise Damaged(f"in run {run.id}, {finding.text}")
                if run.damaged_at:
                    raise Damaged(f"run {run.id} has not passed a verification since one failed")
                for part in pack_contents.run_section(run, holds, revealed=pack.is_revealed):
                    draft.count(sections.write(part.encode()))
                for each in exact_files(run) if pack.is_revealed else ():
                    draft.count(draft.add(each))
            done.append(run)
        start, end = pack_contents.report_around(pack, done)
        draft.add(File(files.REPORT, _between(start.encode(), sections, end.encode())))
        manifest = files.Manifest(
            format=files.FORMAT,
            job=str(job.id),
            revealed=pack.is_revealed,
            runs={str(run.id): run.stream.length for run in done},
            files=draft.listed,
        )
        text = json.dumps(manifest, indent=1).encode() + b"\n"
        return write_member(archive, files.MANIFEST, [text])["sha256"]


def _between(start: bytes, file: ChunkedFile, end: bytes) -> Iterable[bytes]:
    yield start
    yield from map(file.chunk, file.chunk_numbers)
    yield end


def write_member(archive: ZipFile, name: str, parts: Iterable[bytes]) -> files.Listed:
    member, digest = ZipInfo(name, localtime()[:6]), hashlib.sha256()
    member.compress_type = ZIP_STORED if name.endswith(".zst") else ZIP_DEFLATED
    with archive.open(member, "w") as file:
        for part in parts:
            digest.update(part)
            file.write(part)
    return {"sha256": digest.hexdigest(), "size": member.file_size}


class _Draft:
    def __init__(self, archive: ZipFile, *, runs: int, is_revealed: bool) -> None:
        self.archive, self.runs, self.is_revealed = archive, runs, is_revealed
        self.listed: dict[str, files.Listed] = {}
        self.size = 0

    def count(self, size: int) -> None:
        self.size += size
        pack_limits.refuse_too_many_bytes(self.size, runs=self.runs, is_revealed=self.is_revealed)

    def add(self, file: File) -> int:
        """Returns the file's size."""
        listed = self.listed[file.name] = write_member(self.archive, file.name, file.parts)
        if file.decoding:
            listed["zstd"] = file.decoding
        pack_limits.refuse_too_many_files(len(self.listed), runs=self.runs)
        return listed["size"]
