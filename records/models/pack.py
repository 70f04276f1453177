import json
import uuid
from collections.abc import Iterable
from typing import Self

from django.db import models
from django.utils import timezone

from audit.content import EncryptedBytes, EncryptedText
from audit.models import Stream
from checkpoints.models import Job, JobItem, Run


class PackQuerySet(models.QuerySet["Pack"]):
    def covering(self, runs: Iterable[Run]) -> Self:
        return self.filter(job__in=JobItem.objects.filter(run__in=runs).values("job"))

    def destroy(self, why: "Pack.Removal") -> int:
        """Remove all content. A job that is still making one of these packs then fails.

        The chunks' key goes with their list, and beat then deletes them.
        """
        return self.filter(removed="").update(
            removed=why,
            encrypted_scope=b"",
            encrypted_reason=b"",
            encrypted_archive=b"",
            encrypted_chunk_list=b"",
        )


class WithoutArchives(models.Manager["Pack"]):
    def get_queryset(self) -> models.QuerySet["Pack"]:
        return super().get_queryset().defer("encrypted_archive")


class Pack(models.Model):
    """An evidence pack. Its job's items are the runs that it covers.

    What was selected is kept here and not in the job, so that it goes when the pack does.
    """

    class Removal(models.TextChoices):
        EXPIRED = "expired", "This pack has expired."
        ERASED = (
            "erased",
            "This pack was destroyed, because a run in it was erased, or a reason that it quoted.",
        )
        UNFINISHED = "unfinished", "This pack was not finished."

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    job = models.OneToOneField(Job, models.PROTECT, related_name="pack")
    # The finished ZIP's size. While it is None, the archive is a draft without entries and proofs.
    size = models.BigIntegerField(null=True)
    expires_at = models.DateTimeField()
    removed = models.CharField(max_length=20, choices=Removal, blank=True)

    encrypted_scope = models.BinaryField(default=b"")
    encrypted_reason = models.BinaryField(default=b"")
    encrypted_chunk_list = models.BinaryField(default=b"")
    # The whole ZIP, only in a pack that the first release stored.
    encrypted_archive = models.BinaryField(default=b"")

    scope = EncryptedBytes(associated_data="pack {id} scope")
    reason = EncryptedText(associated_data="pack {id} reason")
    chunk_list = EncryptedBytes(associated_data="pack {id} chunk_list")
    archive = EncryptedBytes(associated_data="pack {id} archive")

    objects = WithoutArchives.from_queryset(PackQuerySet)()

    class Meta:
        base_manager_name = "objects"
        indexes = [
            models.Index(fields=["expires_at"], condition=models.Q(removed=""), name="pack_kept")
        ]

    @property
    def stream(self) -> Stream:
        return self.job.stream

    @property
    def is_revealed(self) -> bool:
        return json.loads(self.job.request)["reveal"] is True

    @property
    def gone(self) -> "Pack.Removal | None":
        """Why the pack is unavailable. It expires on time, even before beat removes it."""
        if self.removed:
            return self.Removal(self.removed)
        return self.Removal.EXPIRED if self.expires_at <= timezone.now() else None


class PackChunk(models.Model):
    """A piece of a pack's ZIP. See `records.storage.packs`."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    # No foreign key, so that an erasure can delete a pack without waiting for all its chunks.
    pack_id = models.UUIDField(db_index=True)
    encrypted_content = models.BinaryField()
