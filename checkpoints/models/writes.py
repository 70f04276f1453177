import uuid

from django.db import models

from checkpoints.models.run import PartOfRun, Run


class TaskWrites(PartOfRun, models.Model):
    """What one task of a framework put out, before the next checkpoint took it in.

    It names the checkpoint that the task started from by the framework's id, and not by a key,
    because it may arrive first. Rows are only appended, also where the framework overwrites.
    """

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    run = models.ForeignKey(Run, models.PROTECT, related_name="task_writes", db_index=False)
    namespace = models.TextField(blank=True)
    framework_id = models.TextField()
    # The entry whose content lists this row's digest under "writes", and its index in that list.
    entry_id = models.BigIntegerField()
    position = models.PositiveIntegerField()
    # The checkpoint whose state the content is compressed against, if any.
    base_seq = models.PositiveIntegerField(null=True)
    encrypted_content = models.BinaryField()

    class Meta:
        indexes = [models.Index(fields=["run", "framework_id"], name="writes_by_checkpoint")]
