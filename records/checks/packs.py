"""Check that each stored evidence pack is the one that Waypost wrote."""

from collections.abc import Iterator

from audit.findings import Finding
from audit.keys.encryption import Damaged
from audit.models import Log
from records.models import Pack
from records.storage.packs import open_archive


def pack_findings(log: Log) -> Iterator[Finding]:
    """A finished pack never changes, so this needs no snapshot."""
    kept = Pack.objects.filter(job__tenant__log=log, removed="").exclude(size=None)
    for pack in kept.select_related("job").iterator(20):
        try:
            with open_archive(pack) as archive:
                for number in archive.chunk_numbers:
                    archive.chunk(number)
        except (Damaged, Pack.DoesNotExist) as damage:
            # It may have expired or been erased meanwhile.
            if kept.filter(id=pack.id).exists():
                text = f"the evidence pack of job {pack.job_id} cannot be read: {damage}"
                yield Finding(text, pack.stream.id)
