import uuid
from typing import Self

from django.db import models
from django.utils import timezone

from tenants.models.person import Person
from tenants.models.tenant import Tenant


class InvitationQuerySet(models.QuerySet["Invitation"]):
    def open(self) -> Self:
        return self.filter(accepted_by=None, withdrawn_at=None, expires_at__gt=timezone.now())


class Invitation(models.Model):
    """A link that gives roles in a tenant, once, to whoever opens it."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    tenant = models.ForeignKey(Tenant, models.PROTECT, related_name="invitations")
    hashed = models.CharField(max_length=64, unique=True)
    # Whom it is meant for, in the inviter's words. It never selects an account.
    invitee = models.CharField(max_length=255)
    roles = models.JSONField()
    invited_by = models.ForeignKey(Person, models.PROTECT, related_name="+")
    as_operator = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField()
    accepted_by = models.ForeignKey(Person, models.PROTECT, null=True, related_name="+")
    withdrawn_at = models.DateTimeField(null=True)

    objects = InvitationQuerySet.as_manager()
