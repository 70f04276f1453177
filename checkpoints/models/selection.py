import uuid
from datetime import timedelta

from django.db import models
from django.utils import timezone

from audit.content import EncryptedBytes
from audit.models import Stream
from tenants.models import Person, Tenant


class Source(models.TextChoices):
    """Where the runs of a selection were taken from. What was searched for is not kept."""

    RUNS = "runs", "the list of runs"
    SEARCH = "search", "a search’s results"
    LIST = "list", "a pasted list"
    ACTIONS = "actions", "a list of actions"
    IDS = "ids", "a list of ids"


class SavedSelection(models.Model):
    """What a person selected on a page, kept from the preview until they act on it."""

    LIFETIME = timedelta(days=1)

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    tenant = models.ForeignKey(Tenant, models.PROTECT, related_name="selections", db_index=False)
    person = models.ForeignKey(Person, models.PROTECT, related_name="+", db_index=False)
    source = models.CharField(max_length=20, choices=Source)
    created_at = models.DateTimeField(default=timezone.now)
    # One `Match` a line, which holds only ids and numbers.
    matches = models.TextField()
    # For a pasted list, each reference with its runs, as JSON. Erasing one of the runs empties it.
    encrypted_references = models.BinaryField(default=b"")

    references = EncryptedBytes(associated_data="selection {id} references")

    @property
    def stream(self) -> Stream:
        return self.tenant.stream
