from audit.database import scrub_files
from records.erasing.journal import write_journal
from records.erasing.leftovers import erase_remembered_bodies, erase_spent_requests
from records.models import JournalDue
from tenants.models import Tenant


def make_final(tenant: Tenant) -> None:
    """After erasing has committed: clear what is left over, and put it in the journal.

    What is due stays noted until all of this has worked, so a crash only delays it.
    """
    erase_spent_requests(tenant)
    all_due = JournalDue.objects.filter(log=tenant.log_id)
    if not (due := list(all_due)):
        return
    write_journal(tenant.log, due)
    erase_remembered_bodies()
    scrub_files()
    for start in range(0, len(due), 500):
        all_due.filter(id__in=[each.id for each in due[start : start + 500]]).delete()
