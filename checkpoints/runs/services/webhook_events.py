"""What webhooks are told: ids only, and nothing at all of a restricted run.

An admin chooses the URL and has no grant on any run, so even a restricted run's id is a leak.
"""

from uuid import UUID

from checkpoints.models import Review, Run
from tenants.models import Topic
from tenants.services import outbox


def announce_run(run: Run, topic: Topic, **ids: UUID | None) -> None:
    """The caller holds the run's lock, so it cannot become restricted meanwhile."""
    if not run.restricted:
        webhooks = outbox.listeners(run.tenant_id, topic)
        outbox.put(webhooks, topic, run.id, run_id=run.id, agent_id=run.agent_id, **ids)


def announce_review(review: Review, topic: Topic) -> None:
    announce_run(review.run, topic, review_id=review.id, action_id=review.action_id)


def drop_webhook_deliveries(run: Run) -> None:
    """For a run that becomes restricted: drop what is unsent, and the log of what was sent."""
    outbox.forget([run.id, *run.job_items.values_list("job_id", flat=True)])
