import uuid

from django.db import models
from django.utils import timezone

from tenants.models import Person, Tenant


class Policy(models.Model):
    """One version of a tenant's rules. A change adds a version; none is altered."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    tenant = models.ForeignKey(Tenant, models.PROTECT, related_name="policies", db_index=False)
    version = models.PositiveIntegerField()
    # JSON text, so that a threshold keeps its digits.
    rules = models.TextField()
    # A version that a recovery restored has no job, and names only people who are in the backup.
    proposed_by = models.ForeignKey(Person, models.PROTECT, null=True, related_name="+")
    approved_by = models.ForeignKey(Person, models.PROTECT, null=True, related_name="+")
    job = models.OneToOneField("Job", models.PROTECT, null=True, related_name="policy")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "version"], name="policy_version")]
