"""Tell webhooks about a job, unless it may concern a restricted run."""

from checkpoints.models import Job, Run
from tenants.models import Topic
from tenants.services import outbox


def announce_job(job: Job, topic: Topic) -> None:
    if (webhooks := outbox.listeners(job.tenant_id, topic)) and _may_be_told(job):
        outbox.put(webhooks, topic, job.run_id or job.id, job_id=job.id, run_id=job.run_id)


def _may_be_told(job: Job) -> bool:
    """Unless a job names its runs or is known to touch none, it may concern a restricted one."""
    restricted = {
        *Run.objects.filter(id__in=[job.run_id]).values_list("restricted", flat=True),
        *job.items.values_list("run__restricted", flat=True).distinct(),
    }
    return not any(restricted) if restricted else job.definition.is_administrative
