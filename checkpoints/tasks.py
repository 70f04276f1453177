"""Celery tasks, each calling a service. Job rows store these names, so they must not change."""

from celery import shared_task

from checkpoints.gate.services import deadlines, shortages
from checkpoints.grounds.services import warning_bits
from checkpoints.jobs.services import jobs, turns
from checkpoints.models import JOB_KINDS
from checkpoints.policy.services import preview, tallies
from checkpoints.search.services import selections, sweeping
from checkpoints.web.services import idempotency

for name in {kind.task for kind in JOB_KINDS.values()}:
    shared_task(name=name)(turns.take_turn)


@shared_task(name="checkpoints.tasks.watch_deadlines")
def watch_deadlines() -> None:
    deadlines.escalate_overdue()
    deadlines.mail_reviewers()


watch_shortages = shared_task(name="checkpoints.tasks.watch_shortages")(shortages.watch_shortages)
send_stale_jobs = shared_task(name="checkpoints.tasks.send_stale_jobs")(jobs.send_stale_jobs)
forget_old_answers = shared_task(name="checkpoints.tasks.forget_old_answers")(
    idempotency.forget_old_answers
)
index_runs = shared_task(name="checkpoints.tasks.index_runs")(sweeping.sweep)
settle_totals = shared_task(name="checkpoints.tasks.settle_totals")(tallies.sweep)
examine_actions = shared_task(name="checkpoints.tasks.examine_actions")(warning_bits.sweep)
forget_old_selections = shared_task(name="checkpoints.tasks.forget_old_selections")(
    selections.forget_old_selections
)
forget_old_previews = shared_task(name="checkpoints.tasks.forget_old_previews")(
    preview.forget_old_previews
)
