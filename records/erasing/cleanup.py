import hmac
import logging

from audit.chains import ERASED
from audit.database import scrub_files
from audit.models import Entry, Log
from checkpoints.models import Run
from checkpoints.policy.services.tallies import delete_erased_shares
from records.erasing import related_data
from records.erasing.journal import write_journal
from records.models import JournalDue
from tenants.models import Tenant

logger = logging.getLogger(__name__)

_ROWS_AT_ONCE = 500


def finalize_erasures(tenant: Tenant) -> None:
    """After an erasure has committed, erase related data and write the erasure journal.

    The `JournalDue` rows are deleted only at the end, so a crash only delays this work.
    """
    related_data.erase_shared_reasons(tenant)
    related_data.erase_unused_requests(tenant)
    all_due = JournalDue.objects.filter(log=tenant.log_id)
    if not (due := list(all_due)):
        return
    logs = Log.objects.filter(id=tenant.log_id)
    try:
        journal_erasures(tenant.log, due)
    except OSError as error:
        logs.update(erasure_trouble=f"The seals folder cannot be written: {error.strerror}.")
        raise
    logs.exclude(erasure_trouble="").update(erasure_trouble="")
    runs = Run.objects.filter(id__in=all_due.values("subject"))
    if began := min(runs.values_list("created_at", flat=True), default=None):
        related_data.erase_remembered_bodies(since=began)
    delete_erased_shares(tenant)
    scrub_files()
    for batch in _batches(due):
        all_due.filter(id__in=[each.id for each in batch]).delete()


def journal_erasures(log: Log, due: list[JournalDue]) -> None:
    """Write the journal, but only for ids whose stream has a genuine "erased" entry.

    Otherwise a forged `JournalDue` row could make a later recovery erase a run.
    """
    # Given the log too, the database may go through all its entries. The MAC binds the log.
    endings = Entry.objects.filter(event=ERASED).defer("encrypted_content")
    erased = {
        entry.stream_id
        for batch in _batches(due)
        for entry in endings.filter(stream__in=[each.subject for each in batch])
        if hmac.compare_digest(entry.mac, log.mac(entry.hash()))
    }
    for forged in {each.subject for each in due} - erased:
        logger.error("No entry says that %s was erased, so it stays out of the journal", forged)
    if erased:
        write_journal(log, [each for each in due if each.subject in erased])


def _batches(due: list[JournalDue]) -> list[list[JournalDue]]:
    return [due[start : start + _ROWS_AT_ONCE] for start in range(0, len(due), _ROWS_AT_ONCE)]
