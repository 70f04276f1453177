"""A recovery from a backup, and the journal's events from the gap between the two."""

import json
import uuid
from typing import Self

from django.db import models
from django.utils import timezone

from tenants.models import Person, Tenant

# The `GapEvent` columns that a recovery's audit entry hashes. This list must never change.
_BOUND = (
    *("id", "event", "at", "person_id", "subject_id", "facts", "outcome", "about"),
    *("run_id", "run_hash", "claim_hash", "restricted"),
)


class RecoveryQuerySet(models.QuerySet["Recovery"]):
    def open(self) -> Self:
        return self.filter(ended_at=None)


class Recovery(models.Model):
    """Until people end a recovery, all the tenant's actions need approval and retention waits."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    tenant = models.ForeignKey(Tenant, models.PROTECT, related_name="recoveries")
    backup_at = models.DateTimeField()
    created_at = models.DateTimeField(default=timezone.now)
    # Whether the seals folder had files newer than the backup. If not, it may be an old copy.
    had_later_files = models.BooleanField()
    entries_lost = models.PositiveBigIntegerField()
    unreadable_files = models.PositiveIntegerField()

    # The first of two people. With four eyes off there is none.
    confirmed_by = models.ForeignKey(Person, models.PROTECT, null=True, related_name="+")
    confirmed_at = models.DateTimeField(null=True)
    ended_by = models.ForeignKey(Person, models.PROTECT, null=True, related_name="+")
    ended_at = models.DateTimeField(null=True)

    objects = RecoveryQuerySet.as_manager()

    def get_absolute_url(self) -> str:
        return f"/recoveries/{self.id}/"

    @property
    def gap_record(self) -> bytes:
        """The events as JSON. The audit log records its hash, so removing one is detected."""
        rows = self.events.order_by("id").values_list(*_BOUND)
        return json.dumps(list(rows), sort_keys=True, default=str).encode()


class GapEvent(models.Model):
    """A line of the journal whose entry the backup lacked. Ids give the order. Rows never change.

    Like the line, it holds no content and references only as keyed hashes, so erasure keeps it.
    """

    class Outcome(models.TextChoices):
        REDONE = "redone", "Done again"
        WATCHED = "watched", "Holds if the agent comes back to it"
        NOT_IN_BACKUP = "not_in_backup", "Nothing to do: it is not in the backup"
        LEFT_TO_PEOPLE = "left_to_people", "Needs a person"

    recovery = models.ForeignKey(Recovery, models.PROTECT, related_name="events")
    event = models.CharField(max_length=60)
    at = models.DateTimeField()
    # None unless it was a person whom the backup knows.
    person = models.ForeignKey(Person, models.PROTECT, null=True, related_name="+", db_index=False)
    subject_id = models.UUIDField(null=True)
    facts = models.JSONField()
    outcome = models.CharField(max_length=20, choices=Outcome)
    # The name of the agent, person or setting that it concerns. Never that of a run.
    about = models.CharField(max_length=600, blank=True)

    # A run that began in the gap has no row until its agent starts it again.
    run_id = models.UUIDField(null=True, db_index=True)
    run_hash = models.CharField(max_length=32, blank=True, db_index=True)
    # For a release: a hash of the agent, the `user_id`, the name and the claimed parameters.
    claim_hash = models.CharField(max_length=32, blank=True, db_index=True)
    # Whether the run was restricted at any time in the gap.
    restricted = models.BooleanField(default=False)
