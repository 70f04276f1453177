import uuid

from django.db import models
from django.utils import timezone

from checkpoints.models import Job
from tenants.models import Tenant


class Retention(models.Model):
    """One version of how long a tenant keeps its runs. The highest is in force."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    tenant = models.ForeignKey(Tenant, models.PROTECT, related_name="retentions", db_index=False)
    version = models.PositiveIntegerField()
    # Days after a run's last activity. None keeps runs for ever.
    days = models.PositiveIntegerField(null=True)
    # The same by agent id, for the agents that differ.
    overrides = models.JSONField(default=dict)
    # None if a recovery put it in force again.
    job = models.OneToOneField(Job, models.PROTECT, null=True, related_name="retention")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["tenant", "version"], name="retention_version")
        ]
