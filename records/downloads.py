"""Send an evidence pack a chunk at a time, for the API and for the page."""

from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header

from checkpoints.models import Job
from records.services import exports
from tenants.access import Caller

ZIP = "application/zip"


def pack_response(job: Job, actor: Caller) -> StreamingHttpResponse:
    """If the pack is erased while it is sent, the response ends short of its stated length."""
    archive = exports.download_pack(job, actor=actor)
    headers = {
        "Content-Disposition": content_disposition_header(True, exports.file_name(job)),
        "Content-Length": archive.size,
        "Cache-Control": "no-store",
    }
    return StreamingHttpResponse(map(archive.chunk, archive.chunk_numbers), ZIP, headers=headers)
