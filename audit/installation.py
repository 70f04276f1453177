"""The one row that names this installation and its master key, and wrapping under that key."""

import secrets
import uuid
from contextlib import suppress
from typing import Self

from django.apps import apps
from django.conf import settings
from django.db import OperationalError, models

from audit.keys.encryption import Damaged, decrypt, encrypt


class CannotServe(OperationalError):
    """This node cannot use the database now. It counts as an outage, so callers and jobs retry."""


class Installation(models.Model):
    """A backup leaves this row out, so no copy of the database serves until it is recovered."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1)
    name = models.UUIDField(default=uuid.uuid4)
    # These are fingerprints. New keys are wrapped under `master_key`.
    master_key = models.CharField(max_length=12)
    # Set until a rotation has wrapped everything again.
    outgoing_key = models.CharField(max_length=12, blank=True)
    retired_keys = models.JSONField(default=list)
    recovering = models.BooleanField(default=False)

    @classmethod
    def current(cls) -> Self:
        """The first call on a database without logs makes the row."""
        with suppress(cls.DoesNotExist):
            return cls.objects.get()
        if apps.get_model("audit", "Log").objects.exists() and not cls.objects.exists():
            raise CannotServe("the database is a backup that has not been recovered")
        first_key = next(iter(settings.MASTER_KEYS.held))
        return cls.objects.get_or_create(id=1, defaults={"master_key": first_key})[0]

    @property
    def needed_keys(self) -> list[str]:
        return [name for name in (self.master_key, self.outgoing_key) if name]

    def require_keys(self) -> bytes:
        """Returns the key in force."""
        for name in self.needed_keys:
            if not settings.MASTER_KEYS.find(name):
                raise CannotServe(f"this node lacks the master key {name}")
        key: bytes = settings.MASTER_KEYS.held[self.master_key]
        return key


def new_wrapped_key(*, associated_data: str) -> bytes:
    """Store the result in the same transaction, since a key rotation waits only for that."""
    return encrypt(
        Installation.current().require_keys(),
        secrets.token_bytes(32),
        associated_data=associated_data,
    )


def unwrap_key(wrapped: bytes | memoryview, *, associated_data: str) -> bytes:
    tried = settings.MASTER_KEYS.held
    for key in reversed(tried.values()):
        with suppress(Damaged):
            return decrypt(key, wrapped, associated_data=associated_data)
    if wrapped:
        Installation.current().require_keys()
        if len(settings.MASTER_KEYS.held) > len(tried):
            return unwrap_key(wrapped, associated_data=associated_data)
    raise Damaged(f"{associated_data} does not decrypt")
