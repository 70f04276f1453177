"""Move the database to another master key, while other processes go on using it.

The installation's row names the new key first, and the old one until the last step. So every
process knows that it needs both meanwhile, and a rotation that was cut short can be finished.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from django.conf import settings
from django.db import OperationalError, transaction
from django.db.models import Model, QuerySet

from audit.actors import Actor
from audit.database import scrub_files, wait_for_readers
from audit.installation import Installation, unwrap_key
from audit.keys.encryption import Damaged, decrypt, encrypt
from audit.models import Log, Stream
from audit.recording import installation_stream, record
from audit.refusals import Refusal
from audit.transactions import service

ROTATION_STARTED = "master_key.rotation_started"
ROTATED = "master_key.rotated"
# A backup holds this lock too, so that it needs only one key.
LOCK = "master key"

# Each column that is under the master key, with the attribute that gives its associated data.
WRAPPED: dict[type[Model], dict[str, str]] = {
    Log: {
        "wrapped_mac_key": "key_associated_data",
        "wrapped_signing_key": "signing_key_associated_data",
    },
    Stream: {"wrapped_key": "key_associated_data"},
}
_BATCH = 200


@dataclass
class Rewrapped:
    count: int = 0
    # The associated data of the keys that no master key opens.
    damaged: list[str] = field(default_factory=list)


def unused_keys(installation: Installation) -> list[str]:
    used = {*installation.needed_keys, *installation.retired_keys}
    return [name for name in settings.MASTER_KEYS.held if name not in used]


@service
def start_rotation(*, actor: Actor) -> Installation:
    """Switch to the loaded master key that was never used. The caller holds `LOCK`."""
    installation = Installation.current()
    if installation.outgoing_key:
        return installation
    unused = unused_keys(installation)
    if not unused:
        detail = (
            f"Everything is under the master key {installation.master_key}, and there is no new "
            "one. Add a key to WAYPOST_MASTER_KEY or the key file, or use --generate. "
            "A retired key cannot come back."
        )
        raise Refusal("no_new_key", detail)
    if len(unused) > 1:
        detail = f"The master keys {', '.join(unused)} are all new. Give only one of them."
        raise Refusal("several_new_keys", detail)
    installation.outgoing_key, installation.master_key = installation.master_key, unused[0]
    installation.save()
    _log(ROTATION_STARTED, installation, actor)
    return installation


def finish_rotation(*, actor: Actor, advance: Callable[[int], object]) -> Rewrapped:
    """Call this outside a transaction. `advance` gets the number of rows in each batch."""
    # A transaction that read the old key's name may be about to wrap a data key under it.
    wait_for_readers(Installation._meta.db_table)
    installation, done = Installation.current(), Rewrapped()
    key = installation.require_keys()
    for model, columns in WRAPPED.items():
        rows = model._default_manager.only(*columns)
        for ids in _batches(rows):
            # Waiting for one row while holding others could deadlock with a request.
            idle = rows.filter(pk__in=ids).select_for_update(no_key=True, skip_locked=True)
            for busy in ids - _rewrap(idle, key, done):
                _rewrap(rows.filter(pk=busy).select_for_update(no_key=True), key, done)
            advance(len(ids))
    with transaction.atomic():
        _log(ROTATED, installation, actor)
        installation.retired_keys.append(installation.outgoing_key)
        installation.outgoing_key = ""
        installation.save()
    # If a long read blocks this, the next erasure or start removes the old wrapped keys.
    with suppress(OperationalError):
        scrub_files()
    return done


def _batches(rows: QuerySet[Any]) -> Iterator[set[Any]]:
    ids = rows.order_by("pk").values_list("pk", flat=True)
    batch = list(ids[:_BATCH])
    while batch:
        yield set(batch)
        batch = list(ids.filter(pk__gt=batch[-1])[:_BATCH])


@transaction.atomic(durable=True)
def _rewrap(locking: QuerySet[Any], key: bytes, done: Rewrapped) -> set[Any]:
    """Returns the ids that it locked. Under that lock, no erased key can be written back."""
    rows, columns = list(locking), WRAPPED[locking.model]
    for row in rows:
        for column, attribute in columns.items():
            wrapped, associated_data = getattr(row, column), getattr(row, attribute)
            if not wrapped or _is_under(key, wrapped, associated_data):
                continue
            try:
                plain = unwrap_key(wrapped, associated_data=associated_data)
                setattr(row, column, encrypt(key, plain, associated_data=associated_data))
                done.count += 1
            except Damaged:
                done.damaged.append(associated_data)
    locking.model._default_manager.bulk_update(rows, list(columns))
    return {row.pk for row in rows}


def _is_under(key: bytes, wrapped: bytes, associated_data: str) -> bool:
    with suppress(Damaged):
        return bool(decrypt(key, wrapped, associated_data=associated_data))
    return False


def _log(event: str, installation: Installation, actor: Actor) -> None:
    content = {"old": installation.outgoing_key, "new": installation.master_key}
    record(installation_stream(), event, actor=actor, content=content)
