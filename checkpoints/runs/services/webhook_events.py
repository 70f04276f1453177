"""What webhooks are told: ids and teams' names, and nothing at all of a restricted run.

An admin chooses the URL and has no grant on any run, so even a restricted run's id is a leak.
"""

from uuid import UUID

from checkpoints.models import Review, Run
from tenants.models import Topic
from tenants.services import outbox


def announce_run(
    run: Run, topic: Topic, review: Review | None = None, /, **ids: UUID | None
) -> None:
    """The caller holds the run's lock, so it cannot become restricted meanwhile."""
    if not run.restricted and (webhooks := outbox.listeners(run.tenant_id, topic)):
        teams = review.awaited_teams if review else []
        outbox.put(webhooks, topic, run.id, teams, run_id=run.id, agent_id=run.agent_id, **ids)


def announce_review(review: Review, topic: Topic) -> None:
    announce_run(review.run, topic, review, review_id=review.id, action_id=review.action_id)


def drop_webhook_deliveries(run: Run) -> None:
    """For a run that becomes restricted: drop what is unsent, and the log of what was sent."""
    outbox.forget([run.id, *run.job_items.values_list("job_id", flat=True)])
