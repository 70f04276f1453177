from django.db import models

from audit.models import Log


class LineDue(models.Model):
    """A line of the safety journal that a worker has not yet seen in the seals folder.

    It commits with its entry, and bears its MAC already, so an inserted row is worth nothing.
    """

    log = models.ForeignKey(Log, models.PROTECT, related_name="+")
    signed = models.BinaryField()
