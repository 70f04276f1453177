"""What one pack can hold, and what someone who asks for more can do."""

from http import HTTPStatus

from django.conf import settings

from audit.refusals import Refusal
from checkpoints.models import Run
from records.queries.packs import least_state_bytes

# A larger ZIP needs extra fields, which a pack may not have. The rest is room for the proofs.
MOST_BYTES = 1536 * 1024 * 1024
# With more, the ZIP's directory or the manifest could be longer than `verify_evidence` reads.
MOST_FILES = 60_000


class PackTooLarge(Refusal):
    status = HTTPStatus.REQUEST_ENTITY_TOO_LARGE

    def __init__(
        self, limit: int, what: str, *, runs: int, is_revealed: bool = False, setting: str = ""
    ) -> None:
        """`is_revealed` and `setting` are given only where masking or a higher limit may help."""
        ways = {
            "export fewer runs at a time": runs > 1,
            "export it masked, which leaves out the exact content": is_revealed,
            f"ask an operator to raise {setting}": bool(setting),
        }
        possible = [way for way, is_possible in ways.items() if is_possible]
        advice = ", or ".join(possible) or "print the run, which goes on in parts"
        detail = f"This is over the limit of {limit:,} {what} in one pack. You can {advice}."
        super().__init__("too_large", detail, limit=limit)


def refuse_too_many_runs(runs: int) -> None:
    if runs > settings.MAX_PACK_RUNS:
        raise PackTooLarge(settings.MAX_PACK_RUNS, "runs", runs=runs)


def refuse_what_cannot_fit(runs: list[Run], *, is_revealed: bool) -> None:
    """As far as that can be told before the report is written."""
    if sum(run.stream.length for run in runs) > settings.MAX_PACK_ENTRIES:
        limit, setting = settings.MAX_PACK_ENTRIES, "WAYPOST_MAX_PACK_ENTRIES"
        raise PackTooLarge(limit, "log entries", runs=len(runs), setting=setting)
    if is_revealed:
        refuse_too_many_bytes(least_state_bytes(runs), runs=len(runs), is_revealed=True)


def refuse_too_many_bytes(size: int, *, runs: int, is_revealed: bool) -> None:
    if size > (limit := min(settings.MAX_PACK_BYTES, MOST_BYTES)):
        setting = "WAYPOST_MAX_PACK_BYTES" if size <= MOST_BYTES else ""
        raise PackTooLarge(limit, "bytes", runs=runs, is_revealed=is_revealed, setting=setting)


def refuse_too_many_files(files: int, *, runs: int) -> None:
    if files > MOST_FILES:
        raise PackTooLarge(MOST_FILES, "files", runs=runs, is_revealed=True)
