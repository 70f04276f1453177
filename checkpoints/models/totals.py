"""The stored form of a policy's totals. `policy.storage` says how the rows are read and added."""

import uuid

from django.db import models
from django.db.models import Q
from django.utils import timezone

from tenants.models import Tenant


class Tally(models.Model):
    """A measure that is kept up to date, since the policy in force or the next one asks for it."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    tenant = models.ForeignKey(Tenant, models.PROTECT, related_name="tallies")
    # A `Measure`, as JSON.
    measure = models.TextField()
    # Whether the actions from before `created_at` are in it yet.
    is_filled = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)


class Share(models.Model):
    """What an action added to one group's total, or later took back. Only `due_at` ever changes.

    A group's one row without an action holds its running sum.
    """

    # No foreign keys: a share outlasts its tally, and for a moment an erased action too.
    tenant_id = models.UUIDField()
    tally_id = models.UUIDField()
    action_id = models.UUIDField(null=True)
    # A keyed hash of the tally and of the user, customer, run, agent or value.
    group = models.UUIDField()
    # Empty in the row which says that the action was erased.
    encrypted_amount = models.BinaryField()
    created_at = models.DateTimeField()
    # When the action leaves the window.
    expires_at = models.DateTimeField()
    # When the running sum must next take notice of the row. None once it never has to again.
    due_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["group"], condition=Q(action_id=None), name="one_sum")
        ]
        indexes = [
            models.Index(
                fields=["group", "due_at"],
                condition=Q(due_at__isnull=False),
                name="share_due_in_group",
            ),
            models.Index(
                fields=["due_at"],
                condition=Q(due_at__isnull=False, action_id__isnull=False),
                name="share_due",
            ),
            models.Index(fields=["group", "expires_at"], name="share_by_group"),
            models.Index(fields=["action_id"], name="share_by_action"),
        ]
