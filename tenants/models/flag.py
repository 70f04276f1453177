import uuid

from django.db import models
from django.utils import timezone

from tenants.models.invitation import Invitation
from tenants.models.person import Person
from tenants.models.tenant import Tenant


class Flag(models.Model):
    """A change that gave someone access to content. Auditors see it until one marks it as seen."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    tenant = models.ForeignKey(Tenant, models.PROTECT, related_name="flags")
    raiser_id = models.UUIDField(null=True)
    raiser_name = models.CharField(max_length=255)
    # What was done, in words that follow the raiser's name.
    what = models.TextField()
    invitation = models.ForeignKey(Invitation, models.PROTECT, null=True, related_name="flags")
    created_at = models.DateTimeField(default=timezone.now)
    seen_by = models.ForeignKey(Person, models.PROTECT, null=True, related_name="+")
    seen_at = models.DateTimeField(null=True)
