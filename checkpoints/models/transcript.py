from django.db import models

from checkpoints.models.run import Run


class StoredTranscript(models.Model):
    """A run's conversation as far as checkpoint `seq`. It can always be made again from them."""

    run = models.OneToOneField(Run, models.PROTECT, primary_key=True, related_name="transcript")
    version = models.PositiveSmallIntegerField()
    seq = models.PositiveIntegerField()
    # What every reader needs, with a hash of each chunk and of the next column.
    encrypted_index = models.BinaryField()
    # Which turns each checkpoint held. Only catching up needs that.
    encrypted_changes = models.BinaryField()


class TranscriptChunk(models.Model):
    """Some consecutive turns."""

    pk = models.CompositePrimaryKey("run", "number")
    run = models.ForeignKey(Run, models.PROTECT, related_name="transcript_chunks", db_index=False)
    number = models.PositiveIntegerField()
    encrypted_turns = models.BinaryField()
