import hashlib
import hmac
import json
import uuid
from datetime import UTC
from functools import cached_property
from json.encoder import encode_basestring_ascii as json_text
from typing import Any

from django.db import models

from audit.installation import unwrap_key
from audit.keys.encryption import decrypt
from audit.seals.signed_notes import VerifierKey
from audit.shared_reasons import ERASED_REASON

SALT_BYTES = 16
# The few entries that a report finds by their time. They have an index, which others would slow.
INTERVENTIONS = models.Q(event="run.stopped") | models.Q(event="agent.suspended")


class Log(models.Model):
    """All the streams of one tenant, or of the installation, under one pair of keys."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    wrapped_mac_key = models.BinaryField()
    wrapped_signing_key = models.BinaryField(default=b"")
    # Why the last attempt to seal failed. Empty if it did not.
    sealing_trouble = models.TextField(blank=True, default="")
    # The same for the last attempt to write the erasure journal.
    erasure_trouble = models.TextField(blank=True, default="")

    @property
    def key_associated_data(self) -> str:
        return f"log {self.id} mac key"

    @cached_property
    def mac_key(self) -> bytes:
        return unwrap_key(self.wrapped_mac_key, associated_data=self.key_associated_data)

    def mac(self, message: bytes) -> bytes:
        return hmac.digest(self.mac_key, message, "sha256")

    @property
    def signing_key_associated_data(self) -> str:
        return f"log {self.id} signing key"

    @cached_property
    def signing_key(self) -> bytes:
        return unwrap_key(
            self.wrapped_signing_key, associated_data=self.signing_key_associated_data
        )

    @property
    def key_name(self) -> str:
        return f"waypost/{self.id}"

    @cached_property
    def verifier_key(self) -> VerifierKey:
        return VerifierKey.of(self.key_name, self.signing_key)


class Stream(models.Model):
    """A hash chain of entries, with the data key for its owner's content."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    log = models.ForeignKey(Log, models.PROTECT, related_name="streams", db_index=False)
    kind = models.CharField(max_length=20)
    wrapped_key = models.BinaryField()
    length = models.PositiveIntegerField(default=0)
    last_hash = models.BinaryField(default=b"")
    # The lowest id that an entry of this stream outside the tree can have. None if all are in it.
    unsealed_from = models.BigIntegerField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["log", "id"], name="stream_by_log"),
            models.Index(
                fields=["log", "unsealed_from"],
                condition=models.Q(unsealed_from__isnull=False),
                name="stream_unsealed",
            ),
        ]

    @property
    def key_associated_data(self) -> str:
        return f"stream {self.id} data key"

    @cached_property
    def key(self) -> bytes:
        return unwrap_key(self.wrapped_key, associated_data=self.key_associated_data)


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
        indexes = [
            models.Index(fields=["log", "id"], name="entry_by_log"),
            models.Index(fields=["log", "at"], condition=INTERVENTIONS, name="entry_intervention"),
            # For each person's last use. An agent's entries, which are most, do not write to it.
            models.Index(
                fields=["actor_id", "log", "at"],
                condition=models.Q(actor_kind="person"),
                name="entry_by_person",
            ),
        ]

    @property
    def associated_data(self) -> str:
        return _associated_data(self)

    def canonical(self) -> bytes:
        return canonical_form(self)

    def hash(self) -> bytes:
        return hashlib.sha256(self.canonical()).digest()

    def salted_content(self) -> bytes:
        return salted_content_of(self)

    @cached_property
    def content(self) -> dict[str, Any]:
        return content_in(self.salted_content())


# These also take a `chains.PlainEntry`, which has an entry's columns but is no model.


def canonical_form(entry: Any) -> bytes:
    """The bytes that are hashed: one line of compact ASCII JSON with sorted keys.

    It is spelled out, since `json.dumps` took longer than all of an entry's cryptography.
    """
    at = entry.at.astimezone(UTC).isoformat(timespec="microseconds").removesuffix("+00:00")
    return (
        f'{{"actor":{{"id":{_json_id(entry.actor_id)},"kind":{json_text(entry.actor_kind)},'
        f'"name":{json_text(entry.actor_name)}}},"at":"{at}Z",'
        f'"commitment":"{entry.commitment.hex()}","event":{json_text(entry.event)},"format":1,'
        f'"log":"{entry.log_id}","previous":"{entry.previous_hash.hex()}","seq":{entry.seq},'
        f'"stream":"{entry.stream_id}","subject":{_json_id(entry.subject_id)}}}'
    ).encode()


def salted_content_of(entry: Any) -> bytes:
    """The salt followed by the content's JSON: what `commitment` is the SHA-256 of."""
    blob = entry.encrypted_content
    return decrypt(entry.stream.key, blob, associated_data=_associated_data(entry))


def content_in(salted: bytes) -> dict[str, Any]:
    content: dict[str, Any] = json.loads(salted[SALT_BYTES:].decode())
    if stream_id := content.get("reason_in"):
        kept = Entry.objects.filter(stream=stream_id, seq=1).exclude(stream__wrapped_key=b"")
        first = kept.select_related("stream").first()
        content["reason"] = first.content["reason"] if first else ERASED_REASON
    return content


def _associated_data(entry: Any) -> str:
    return f"stream {entry.stream_id} entry {entry.seq}"


def _json_id(value: uuid.UUID | None) -> str:
    return "null" if value is None else f'"{value}"'


class Origin(models.Model):
    """One Merkle tree of a log. Only recovery from an older backup starts another."""

    log = models.ForeignKey(Log, models.PROTECT, related_name="origins", db_index=False)
    number = models.PositiveIntegerField()
    size = models.BigIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["log", "number"], name="origin_number")]

    @property
    def name(self) -> str:
        return self.log.key_name + (f"/{self.number}" if self.number > 1 else "")


class Leaf(models.Model):
    """An entry's position in a tree. `stream_id` and `seq` identify the entry if it is deleted."""

    entry = models.OneToOneField(
        Entry, models.DO_NOTHING, primary_key=True, db_constraint=False, related_name="leaf"
    )
    origin = models.ForeignKey(Origin, models.PROTECT, related_name="leaves", db_index=False)
    index = models.BigIntegerField()
    stream_id = models.UUIDField()
    seq = models.PositiveIntegerField()
    # The roots of the complete subtrees that end here, from the leaf's own hash upwards.
    hashes = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["origin", "index"], name="leaf_index")]


class Seal(models.Model):
    """The database's copy of a seal. Verification trusts the file in the seals folder instead."""

    origin = models.ForeignKey(Origin, models.PROTECT, related_name="seals", db_index=False)
    number = models.PositiveIntegerField()
    size = models.BigIntegerField()
    at = models.DateTimeField()
    note = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["origin", "number"], name="seal_number")]
