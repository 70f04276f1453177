"""Which tasks go to which of a worker's processes. The settings read this, so it needs no Django.

Each lane has its own queue and its own process. Threads of one process share an interpreter lock,
so an export would slow a rollback beside it even if a thread were free.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Lane:
    name: str
    queue: str
    # How far it stands back when the processors are busy, as for `nice`.
    niceness: int
    # Beat sends it a task at least this often, even when there is nothing to do.
    pulse_seconds: int
    # What the status page says while it is down.
    waiting: str
    tasks: tuple[str, ...] = ()


URGENT = Lane(
    name="urgent",
    queue="urgent",
    niceness=0,
    pulse_seconds=10,
    waiting="Rollbacks and bulk stops wait, and nothing is sealed.",
    tasks=(
        "checkpoints.tasks.roll_back",
        "checkpoints.tasks.work_through_runs",
        "checkpoints.tasks.send_stale_jobs",
        "records.tasks.seal_logs",
        "waypost.tasks.end_stalled_sessions",
    ),
)
# Work that is promised within seconds, and is done in turns of a few seconds.
ROUTINE = Lane(
    name="routine",
    queue="routine",
    niceness=5,
    pulse_seconds=10,
    waiting="Nothing is indexed or sent, no deadline escalates, and bulk holds wait.",
    tasks=(
        "checkpoints.tasks.examine_actions",
        "checkpoints.tasks.index_runs",
        "checkpoints.tasks.lift_restriction",
        "checkpoints.tasks.settle_totals",
        "checkpoints.tasks.watch_deadlines",
        "checkpoints.tasks.watch_shortages",
        "records.tasks.work_through_holds",
        "tenants.tasks.send_webhooks",
        "waypost.tasks.do_nothing",
    ),
)
# Every other task. Its queue is Celery's default, which also holds what an earlier version sent.
LONG = Lane(
    name="long",
    queue="celery",
    niceness=10,
    pulse_seconds=60,
    waiting="Exports, erasures, replays, changes of settings and verification wait.",
)
LANES = (URGENT, ROUTINE, LONG)
