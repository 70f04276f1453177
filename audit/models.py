import hashlib
import hmac
import json
import uuid
from datetime import UTC
from functools import cached_property
from typing import Any

from django.db import models

from audit.encryption import decrypt, unwrap_key

SALT_BYTES = 16


class Log(models.Model):
    """All the streams of one tenant, or of the installation, under one HMAC key."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    wrapped_mac_key = models.BinaryField()

    @property
    def key_place(self) -> str:
        return f"log {self.id} mac key"

    @cached_property
    def mac_key(self) -> bytes:
        return unwrap_key(self.wrapped_mac_key, place=self.key_place)

    def mac(self, message: bytes) -> bytes:
        return hmac.digest(self.mac_key, message, "sha256")


class Stream(models.Model):
    """A hash chain of entries, with the data key for its owner's content."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    log = models.ForeignKey(Log, models.PROTECT, related_name="streams")
    kind = models.CharField(max_length=20)
    wrapped_key = models.BinaryField()
    length = models.PositiveIntegerField(default=0)
    last_hash = models.BinaryField(default=b"")

    @property
    def key_place(self) -> str:
        return f"stream {self.id} data key"

    @cached_property
    def key(self) -> bytes:
        return unwrap_key(self.wrapped_key, place=self.key_place)


class Entry(models.Model):
    """One audit record. The row never changes; what it describes is bound by `commitment`."""

    log = models.ForeignKey(Log, models.PROTECT, related_name="entries", db_index=False)
    stream = models.ForeignKey(Stream, models.PROTECT, related_name="entries", db_index=False)
    seq = models.PositiveIntegerField()
    event = models.CharField(max_length=60)
    at = models.DateTimeField()
    actor_kind = models.CharField(max_length=20)
    actor_id = models.UUIDField(null=True)
    actor_name = models.CharField(max_length=255)
    subject_id = models.UUIDField(null=True)
    commitment = models.BinaryField()
    encrypted_content = models.BinaryField()
    previous_hash = models.BinaryField()
    mac = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["stream", "seq"], name="entry_position")]
        indexes = [models.Index(fields=["log", "id"], name="entry_by_log")]

    @property
    def place(self) -> str:
        return f"stream {self.stream_id} entry {self.seq}"

    def canonical(self) -> bytes:
        """The bytes that are hashed: one line of compact ASCII JSON with sorted keys."""
        fields = {
            "format": 1,
            "log": self.log_id,
            "stream": self.stream_id,
            "seq": self.seq,
            "event": self.event,
            "at": self.at.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
            "actor": {"kind": self.actor_kind, "id": self.actor_id, "name": self.actor_name},
            "subject": self.subject_id,
            "commitment": self.commitment.hex(),
            "previous": self.previous_hash.hex(),
        }
        return json.dumps(fields, sort_keys=True, separators=(",", ":"), default=str).encode()

    def hash(self) -> bytes:
        return hashlib.sha256(self.canonical()).digest()

    def salted_content(self) -> bytes:
        """The salt followed by the content's JSON: what `commitment` is the SHA-256 of."""
        return decrypt(self.stream.key, self.encrypted_content, place=self.place)

    @cached_property
    def content(self) -> dict[str, Any]:
        content: dict[str, Any] = json.loads(self.salted_content()[SALT_BYTES:])
        return content
