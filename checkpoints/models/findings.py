from django.db import models

from checkpoints.models.action import Action


class StoredFindings(models.Model):
    """What the run held for and against an action at its claim. It can always be made again."""

    action = models.OneToOneField(Action, models.PROTECT, primary_key=True, related_name="findings")
    encrypted_findings = models.BinaryField()
    # If the findings are large: as much of them as a list needs.
    encrypted_brief = models.BinaryField(default=b"")
