"""After a recovery, erase again what the older backup still held."""

from contextlib import suppress
from dataclasses import dataclass, field
from uuid import UUID

from audit.models import Stream
from audit.recording import open_stream
from audit.transactions import service
from checkpoints.jobs.services.jobs import lock_job
from checkpoints.models import GapEvent, Run, Tombstone
from checkpoints.runs.services.locks import lock_run_family
from records.erasing import related_data
from records.erasing.cleanup import finalize_erasures
from records.erasing.journal import journal_files, read_journal
from records.erasing.runs import erase_family
from records.erasing.streams import destroy_key
from records.models import JournalDue
from tenants.models import AgentKey, Tenant
from tenants.services.admin_guards import lock_tenant

Kind = JournalDue.Kind


@dataclass
class Replayed:
    runs: int = 0
    # Files that were passed over, each with why. The operator must be told.
    unreadable: list[str] = field(default_factory=list)


def erased_runs() -> set[UUID]:
    """Every run that the journal lists, whether or not the database has it."""
    runs = set()
    for tenant in Tenant.objects.select_related("log"):
        for path in journal_files(tenant.log):
            with suppress(ValueError):
                runs |= {each for kind, each in read_journal(tenant.log, path) if kind == Kind.RUN}
    return runs


def replay_journal() -> Replayed:
    """Safe to repeat. Call it outside any transaction, once new origins have been started.

    A hold in the backup keeps nothing: it had been released by the time of the erasure.
    """
    replayed = Replayed()
    for tenant in Tenant.objects.select_related("log"):
        for path in journal_files(tenant.log):
            try:
                listed = read_journal(tenant.log, path)
            except ValueError as trouble:
                replayed.unreadable.append(str(trouble))
                continue
            replayed.runs += sum(_erase_again(tenant, kind, subject) for kind, subject in listed)
        finalize_erasures(tenant)
    return replayed


@service
def _erase_again(tenant: Tenant, kind: JournalDue.Kind, subject: UUID) -> int:
    """Returns how many runs that took."""
    lock_tenant(tenant)
    if kind == Kind.RUN:
        for run in tenant.runs.filter(id=subject).exclude(status=Run.Status.ERASED):
            family = lock_run_family(run)
            erase_family(family, cause=Tombstone.Cause.JOURNAL, job=None)
            return len(family)
        _retire_lost_id(tenant, subject)
    elif kind == Kind.HOLD:
        for hold in tenant.holds.filter(id=subject):
            related_data.erase_hold(hold)
    elif kind == Kind.REQUEST:
        for job in tenant.jobs.filter(id=subject):
            related_data.close_and_erase_request(lock_job(job))
    else:
        for key in AgentKey.objects.filter(id=subject, agent__tenant=tenant):
            related_data.erase_pin(key)
    return 0


def _retire_lost_id(tenant: Tenant, run_id: UUID) -> None:
    """Stop a new run from reusing this lost run's id, or the next recovery would erase it."""
    if GapEvent.objects.filter(run_id=run_id).exists() and not Stream.objects.filter(id=run_id):
        destroy_key(open_stream(tenant.log_id, "lost", id=run_id), subject=run_id)
