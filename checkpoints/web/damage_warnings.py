"""Warn a person of damaged runs in whatever they are sent: a page, a file or the API's answer."""

from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, HttpResponseBase

from checkpoints.models import Run
from checkpoints.visibility.damage import damaged_runs_shown
from checkpoints.visibility.masking import masked
from checkpoints.visibility.request_reads import noting_reads
from tenants.models import Person

Handler = Callable[[HttpRequest], HttpResponseBase]

HEADER = "Waypost-Damaged-Runs"
# Proxies limit the size of headers.
_MOST_IN_A_HEADER = 50
_MOST_ON_A_PAGE = 10


def middleware(get_response: Handler) -> Handler:
    def answer(request: HttpRequest) -> HttpResponseBase:
        if not isinstance(request.user, Person):
            return get_response(request)
        with noting_reads(request.user):
            response = get_response(request)
            is_page = response.get("Content-Type", "").startswith("text/html")
            if not is_page and response.status_code < 300 and (runs := damaged_runs_shown()):
                _mark(response, runs)
            return response

    return answer


def banner(request: HttpRequest) -> dict[str, Any]:
    """A context processor. It is lazy, so an htmx fragment costs no query."""

    def warning() -> dict[str, Any]:
        runs = damaged_runs_shown()
        return {"runs": runs[:_MOST_ON_A_PAGE], "more": len(runs[_MOST_ON_A_PAGE:])}

    return {"damage_shown": warning}


def csv_warnings() -> list[list[str]]:
    """A row for each damaged run that the file draws on."""
    return [
        [
            f"WARNING: the run {masked(run.name, run)} ({run.id}) differs from its log. "
            "What this file says of it may be forged."
        ]
        for run in damaged_runs_shown()
    ]


def _mark(response: HttpResponseBase, runs: list[Run]) -> None:
    response[HEADER] = ", ".join(str(run.id) for run in runs[:_MOST_IN_A_HEADER])
    # A state has no place for a warning but its file's name. A pack was checked when it was made.
    if not response.streaming and (disposition := response.get("Content-Disposition")):
        response["Content-Disposition"] = disposition.replace('filename="', 'filename="DAMAGED-')
