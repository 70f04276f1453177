import csv
import io
from collections.abc import Iterable, Sequence
from datetime import datetime

from django.http import HttpResponse
from django.utils import timezone
from django.utils.http import content_disposition_header

from checkpoints.content.display.visible_text import csv_cell
from checkpoints.visibility.masking import masked
from checkpoints.visibility.read_log import log_csv_download
from checkpoints.web.damage_warnings import csv_warnings

MOST_ROWS = 50_000


def attachment(content: bytes | str, content_type: str, name: str) -> HttpResponse:
    disposition = content_disposition_header(True, name)
    return HttpResponse(content, content_type, headers={"Content-Disposition": disposition})


def csv_response(
    name: str, header: Sequence[str], rows: Iterable[Sequence[object]]
) -> HttpResponse:
    """A masked download in which no cell can run as a formula. The BOM tells Excel it is UTF-8."""
    response = attachment("\ufeff", "text/csv; charset=utf-8", f"{name}-{timezone.localdate()}.csv")
    # The warnings stand first, but are known only when every row has been read.
    body = io.StringIO()
    csv.writer(body).writerows(map(_cell, row) for row in rows)
    csv.writer(response).writerows([header, *(map(_cell, row) for row in csv_warnings())])
    response.write(body.getvalue())
    log_csv_download(name)
    return response


def csv_time(at: datetime | None) -> str:
    """In the reader's time zone, with its offset."""
    return timezone.localtime(at).isoformat(" ", "seconds") if at else ""


def _cell(value: object) -> str:
    if value is None or isinstance(value, datetime):
        return csv_time(value)
    return csv_cell(masked(value))
