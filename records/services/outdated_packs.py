"""A pack is signed, so it cannot be masked again when its runs find more secrets."""

from collections.abc import Iterator
from html import unescape
from typing import IO
from zipfile import ZipFile

from audit.models import Entry
from checkpoints.content.masking.masker import Masker
from checkpoints.events import Event
from checkpoints.models import Run
from checkpoints.runs.services.secrets import secret_digests
from checkpoints.visibility.masking import secrets_of
from records.models import Pack
from records.reading.pack_format import REPORT
from records.storage.chunked_files import CHUNK_BYTES
from records.storage.packs import open_archive


def is_outdated(pack: Pack, runs: list[Run]) -> bool:
    """Whether a masked pack's report shows a value that was later found to be a secret."""
    if pack.is_revealed:
        return False
    family = Run.objects.filter(id__in={each for run in runs for each in (run.id, run.origin_id)})
    later = Entry.objects.filter(
        stream__in=family.values("stream"), event=Event.SECRETS_FOUND, at__gte=pack.job.created_at
    )
    found = {each for entry in later.select_related("stream") for each in entry.content["digests"]}
    if not found:
        return False
    new = Masker(known=[each for each in secrets_of(*runs) if secret_digests([each]) <= found])
    with open_archive(pack) as file, ZipFile(file) as archive, archive.open(REPORT) as report:
        return any(new.mask_text(text) != Masker().mask_text(text) for text in _pieces(report))


def _pieces(report: IO[bytes]) -> Iterator[str]:
    """Each ends before a tag, so no value is cut in two."""
    waiting: list[bytes] = []
    while chunk := report.read(CHUNK_BYTES):
        before, tag, after = chunk.rpartition(b"<")
        if tag:
            yield unescape(b"".join([*waiting, before]).decode())
            waiting = []
        waiting.append(tag + after)
    yield unescape(b"".join(waiting).decode())
