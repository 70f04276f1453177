"""Whether a replay's key still works. Each request asks afresh, so every ending holds at once."""

from django.db.models import Exists, OuterRef, Q

from audit.refusals import Unauthenticated
from checkpoints.models import Job, Replay, ReplayCase, Run, RunGrant
from tenants.access import people_with
from tenants.models import AgentKey, Role
from tenants.services.agents import authenticate_key


def authenticate(secret: str) -> AgentKey:
    """A replay's key stands on its asker's rights, and opens forks only while a case is left."""
    key = authenticate_key(secret)
    if not key.replay_id:
        return key
    tenant = key.agent.tenant
    granted = RunGrant.objects.filter(
        content_object=OuterRef("pk"), user=OuterRef(OuterRef("job__asked_by"))
    )
    closed_forks = Run.objects.filter(~Exists(granted), replay=key.replay_id, restricted=True)
    standing = Replay.objects.filter(
        *(Q(job__asked_by__in=people_with(tenant, role)) for role in (Role.REVIEWER, Role.REVEAL)),
        ~Exists(closed_forks.exclude(status=Run.Status.ERASED)),
        id=key.replay_id,
    ).exclude(job__status=Job.Status.FAILED)
    has_pending = Exists(ReplayCase.objects.pending().filter(replay=key.replay_id))
    for status, is_pending in standing.values_list("job__status", has_pending):
        key.has_cases_left = is_pending or status in Job.ACTIVE
        return key
    detail = (
        "This replay’s key has ended: its job failed, or whoever started it may no longer "
        "reveal all its runs. Start a new replay."
    )
    raise Unauthenticated(detail, stream=key.agent.stream)
