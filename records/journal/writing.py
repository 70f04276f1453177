"""Turn an entry into a line of the journal, and write it to the seals folder.

The line is signed and queued in the entry's transaction. Its file is written after the commit, so a
slow folder cannot delay a revocation, and before the response, so an agent gets its "go" only once
the journal has it. A worker later writes any line whose write failed.
"""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from django.db import transaction
from django.db.models import Max

from audit.models import Entry, Log, Origin
from audit.recording import INSTALLATION
from records.journal.events import JOURNALED
from records.journal.files import Line, write_line
from records.models import LineDue

logger = logging.getLogger(__name__)

WRITE_TIMEOUT_SECONDS = 2.0
_LINES_AT_ONCE = 500

_is_replaying = ContextVar("is_replaying", default=False)
# Writes that outlasted their timeout, as on a network share whose server is gone.
_hanging: set[threading.Thread] = set()


@contextmanager
def replaying() -> Iterator[None]:
    """Write no journal lines in this block, since a replayed change already has its line."""
    token = _is_replaying.set(True)
    try:
        yield
    finally:
        _is_replaying.reset(token)


def current_origin_number() -> int:
    origins = Origin.objects.filter(log=INSTALLATION)
    number: int = origins.aggregate(number=Max("number", default=1))["number"]
    return number


def journal_entry(entry: Entry) -> None:
    if _is_replaying.get() or (facts := JOURNALED[entry.event].describe(entry)) is None:
        return
    line = Line(
        log=str(entry.log_id),
        origin=current_origin_number(),
        entry=entry.id,
        commitment=entry.commitment.hex(),
        event=entry.event,
        at=entry.at.isoformat(),
        person=str(entry.actor_id) if entry.actor_kind == "person" else None,
        subject=str(entry.subject_id) if entry.subject_id else None,
        facts=facts,
    )
    signed = line.signed(entry.log)
    LineDue.objects.create(log=entry.log, signed=signed)
    transaction.on_commit(lambda: _write_promptly(line, signed), robust=True)


def _write_promptly(line: Line, signed: bytes) -> None:
    def write() -> None:
        try:
            write_line(line, signed)
        except OSError as error:
            logger.error("The journal lags: the seals folder cannot be used (%s)", error.strerror)

    _hanging.difference_update([each for each in list(_hanging) if not each.is_alive()])
    if _hanging:
        return
    writer = threading.Thread(target=write, name="journal", daemon=True)
    writer.start()
    writer.join(WRITE_TIMEOUT_SECONDS)
    if writer.is_alive():
        _hanging.add(writer)
        logger.error("The journal lags: the seals folder does not answer")


def write_lines_due(log: Log) -> None:
    """Raises `OSError` if the folder cannot be written, and the rest stays due."""
    all_due = LineDue.objects.filter(log=log)
    last = all_due.aggregate(id=Max("id", default=0))["id"]
    while due := list(all_due.filter(id__lte=last).order_by("id")[:_LINES_AT_ONCE]):
        for each in due:
            signed = bytes(each.signed)
            try:
                line = Line.verified(log, signed, name=f"Row {each.id} of {each._meta.db_table}")
            except ValueError as trouble:
                logger.error("%s, so it stays out of the journal", trouble)
            else:
                write_line(line, signed)
        all_due.filter(id__in=[each.id for each in due]).delete()
