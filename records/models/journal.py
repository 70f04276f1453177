from django.db import models

from audit.models import Log


class LineDue(models.Model):
    """A line of the safety journal that a worker has not yet seen in the seals folder.

    It commits with its entry. It is already signed, so a forged row never reaches the journal.
    """

    log = models.ForeignKey(Log, models.PROTECT, related_name="+")
    signed = models.BinaryField()
