"""What webhooks are told: ids only, and nothing at all of a restricted run.

An admin chooses the address and holds no grant on any run, so even an id would say too much.
"""

from uuid import UUID

from checkpoints.models import Job, Review, Run
from tenants.models import Topic
from tenants.services import outbox


def announce_run(run: Run, topic: Topic, **ids: UUID | None) -> None:
    """The caller holds the run's lock, so it cannot become restricted meanwhile."""
    if not run.restricted:
        webhooks = outbox.listeners(run.tenant_id, topic)
        outbox.put(webhooks, topic, run.id, run_id=run.id, agent_id=run.agent_id, **ids)


def announce_review(review: Review, topic: Topic) -> None:
    announce_run(review.run, topic, review_id=review.id, action_id=review.action_id)


def announce_job(job: Job, topic: Topic) -> None:
    if (webhooks := outbox.listeners(job.tenant_id, topic)) and _may_be_told(job):
        outbox.put(webhooks, topic, job.run_id or job.id, job_id=job.id, run_id=job.run_id)


def fall_silent_on(run: Run) -> None:
    """For a run that becomes restricted: drop what is unsent, and the log of what was sent."""
    outbox.forget([run.id, *run.job_items.values_list("job_id", flat=True)])


def _may_be_told(job: Job) -> bool:
    """Unless a job names its runs or is known to touch none, it may concern a restricted one."""
    restricted = {
        *Run.objects.filter(id__in=[job.run_id]).values_list("restricted", flat=True),
        *job.items.values_list("run__restricted", flat=True).distinct(),
    }
    return not any(restricted) if restricted else job.kind in Job.ADMINISTRATIVE
