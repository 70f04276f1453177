import uuid

from django.db import models
from django.utils import timezone

from audit.content import EncryptedText
from checkpoints.models.checkpoint import Checkpoint
from checkpoints.models.run import PartOfRun, Run
from tenants.models import Person


class Note(PartOfRun, models.Model):
    """What a person wrote about a run, or about one step of it. Appended, never edited."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    run = models.ForeignKey(Run, models.PROTECT, related_name="notes", db_index=False)
    position = models.PositiveIntegerField()
    checkpoint = models.ForeignKey(Checkpoint, models.PROTECT, null=True, related_name="notes")
    person = models.ForeignKey(Person, models.PROTECT, related_name="+", db_index=False)
    created_at = models.DateTimeField(default=timezone.now)
    encrypted_text = models.BinaryField()

    text = EncryptedText(associated_data="note {id} text")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "position"], name="note_position")]
