from django.db import models

from checkpoints.models.run import Run
from tenants.models import Tenant


class SearchIndex(models.Model):
    """How far a run is indexed, and in which parts. It can always be made again from the run."""

    class State(models.TextChoices):
        BUILT = "built"
        DUE = "due", "To be made anew"
        STARTED = "started", "Being made anew"
        FAILED = "failed"

    run = models.OneToOneField(Run, models.PROTECT, primary_key=True, related_name="search_index")
    state = models.CharField(max_length=10, choices=State)
    # The id of the last entry whose content it holds.
    entry_id = models.BigIntegerField(default=0)
    # The list of its parts, with a hash of each of their rows.
    encrypted_parts = models.BinaryField(default=b"")

    class Meta:
        indexes = [
            # Every other state sorts after "built". SQLite would not use an index on `!=`.
            models.Index(
                fields=["state"],
                condition=models.Q(state__gt="built"),
                name="search_index_unfinished",
            )
        ]


class SearchPassages(models.Model):
    """What a part holds beside its turns, which are in the transcript."""

    pk = models.CompositePrimaryKey("run", "number")
    run = models.ForeignKey(Run, models.PROTECT, related_name="+", db_index=False)
    number = models.PositiveIntegerField()
    encrypted_passages = models.BinaryField()


class BloomFilter(models.Model):
    """A part's filter. It repeats its run's tenant and start, so that a scan joins no table."""

    pk = models.CompositePrimaryKey("run", "number")
    run = models.ForeignKey(Run, models.PROTECT, related_name="+", db_index=False)
    number = models.PositiveIntegerField()
    tenant = models.ForeignKey(Tenant, models.PROTECT, related_name="+", db_index=False)
    # In microseconds since 1970, since a number is far quicker to read than a time.
    started = models.BigIntegerField()
    stripes = models.PositiveIntegerField()
    nonce = models.BinaryField()
    encrypted_bits = models.BinaryField()

    class Meta:
        abstract = True
        indexes = [models.Index(fields=["tenant", "started"], name="%(class)s_by_age")]


class ContentFilter(BloomFilter):
    """Of all but the system prompt."""


class PromptFilter(BloomFilter):
    """Of the system prompt. It has its own table, so that other searches do not read past it."""


class IndexSweep(models.Model):
    """The background task has dealt with every entry up to this one. There is at most one row."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1)
    entry_id = models.BigIntegerField()
