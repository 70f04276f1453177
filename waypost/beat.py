"""Beat's scheduler, which leaves out a frequent task while it would find nothing to do."""

from collections.abc import Callable
from typing import Any

from celery.beat import PersistentScheduler
from django.db import Error, connection

from checkpoints.grounds.services import warning_bits
from checkpoints.jobs.services import jobs
from checkpoints.policy.services import tallies
from checkpoints.search.services import sweeping
from tenants.services import outbox

# A message costs a write to the broker and a new connection to the database, and one of these
# looks costs a tenth of that. Each may say yes in vain, but never no while its task has work.
HAS_WORK: dict[str, Callable[[], bool]] = {
    "checkpoints.tasks.examine_actions": warning_bits.has_work,
    "checkpoints.tasks.index_runs": sweeping.has_work,
    "checkpoints.tasks.send_stale_jobs": jobs.has_stale_jobs,
    "checkpoints.tasks.settle_totals": tallies.has_work,
    "tenants.tasks.send_webhooks": outbox.has_work,
}


def is_worth_sending(task: str) -> bool:
    try:
        return task not in HAS_WORK or HAS_WORK[task]()
    except Error:
        # The worker may reach the database where beat does not, and reports it otherwise.
        connection.close()
        return True


class Scheduler(PersistentScheduler):
    def apply_entry(self, entry: Any, producer: Any = None) -> None:
        if is_worth_sending(entry.task):
            super().apply_entry(entry, producer)
