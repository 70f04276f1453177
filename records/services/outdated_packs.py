"""A pack is signed, so it cannot be masked again when its runs find more secrets."""

from html import unescape
from io import BytesIO
from zipfile import ZipFile

from audit.models import Entry
from audit.refusals import Refusal
from checkpoints.content.masking.masker import Masker
from checkpoints.events import Event
from checkpoints.models import Run
from checkpoints.runs.services.secrets import secret_digests
from checkpoints.visibility.masking import secrets_of
from records.models import Pack
from records.reading.pack_format import REPORT


def refuse_if_outdated(pack: Pack, runs: list[Run]) -> None:
    """Refuse a masked pack whose report shows a value that was later found to be a secret."""
    if pack.is_revealed:
        return
    family = Run.objects.filter(id__in={each for run in runs for each in (run.id, run.origin_id)})
    later = Entry.objects.filter(
        stream__in=family.values("stream"), event=Event.SECRETS_FOUND, at__gte=pack.job.created_at
    )
    found = {each for entry in later.select_related("stream") for each in entry.content["digests"]}
    if not found:
        return
    with ZipFile(BytesIO(pack.archive)) as archive:
        report = unescape(archive.read(REPORT).decode())
    new = [secret for secret in secrets_of(*runs) if secret_digests([secret]) <= found]
    if Masker(known=new).mask_text(report) != Masker().mask_text(report):
        detail = "This pack shows a value that has since been found to be a secret. Export again."
        raise Refusal("pack_outdated", detail, stream=pack.stream)
