from django.db import models
from django.utils import timezone


class RememberedAnswer(models.Model):
    """What an `Idempotency-Key` was answered with. It holds ids, never content."""

    # A hash of the caller, the path and the key.
    scope = models.UUIDField(primary_key=True)
    body_mac = models.BinaryField(default=b"")
    # None until a request with this key has succeeded.
    memo = models.JSONField(null=True)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
