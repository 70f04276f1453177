"""Open logs and streams, and append entries to them."""

import hashlib
import json
import secrets
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any
from uuid import UUID

from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.utils import timezone

from audit.actors import Actor
from audit.chains import is_erased
from audit.installation import new_wrapped_key
from audit.keys.encryption import encrypt
from audit.models import SALT_BYTES, Entry, Log, Stream
from audit.shared_reasons import without_shared_reason
from audit.statements import NEW_ID, Write, inserting, prepared, updating, write

INSTALLATION = UUID(int=0)
# By event, a hook that runs in the new entry's transaction. Higher apps register these.
FOLLOWERS: dict[str, Callable[[Entry], None]] = {}
# Told each event of the current request, in the entry's transaction. It may raise to prevent it.
before_entry: ContextVar[Callable[[str], None] | None] = ContextVar("before_entry", default=None)

# Streams that the current service has locked and read, and has not appended to since.
_held: ContextVar[dict[UUID, Stream] | None] = ContextVar("held_streams", default=None)


class StreamErased(Exception):
    """The stream was erased after the caller had found it."""


@transaction.atomic(savepoint=False)
def open_log(**fields: UUID) -> Log:
    log = Log(**fields)
    log.wrapped_mac_key = new_wrapped_key(associated_data=log.key_associated_data)
    log.wrapped_signing_key = new_wrapped_key(associated_data=log.signing_key_associated_data)
    log.save(force_insert=True)
    log.origins.create(number=1)
    return log


@transaction.atomic(savepoint=False)
def open_stream(log_id: UUID, kind: str, **fields: UUID) -> Stream:
    stream = Stream(log_id=log_id, kind=kind, **fields)
    stream.wrapped_key = new_wrapped_key(associated_data=stream.key_associated_data)
    stream.save(force_insert=True)
    return stream


def installation_stream() -> Stream:
    """The stream for what belongs to no tenant. Its `key` unwraps only under the right master."""
    try:
        return Stream.objects.get(id=INSTALLATION)
    except Stream.DoesNotExist:
        try:
            with transaction.atomic():
                return open_stream(open_log(id=INSTALLATION).id, "installation", id=INSTALLATION)
        except IntegrityError:
            return Stream.objects.get(id=INSTALLATION)


@contextmanager
def noting_locks() -> Iterator[None]:
    """Let `note_locked` take effect in this block, which must lie inside one transaction."""
    token = _held.set({})
    try:
        yield
    finally:
        _held.reset(token)


def note_locked(stream: Stream) -> None:
    """The caller has just locked and read this stream with its log, so `record` need not."""
    if (held := _held.get()) is not None:
        held[stream.id] = stream


def record(
    stream: Stream,
    event: str,
    *,
    actor: Actor,
    subject: UUID | None = None,
    content: dict[str, Any] | None = None,
    along: Callable[[Entry], Iterable[Write | None]] = lambda entry: (),
) -> Entry:
    """Append an entry, in the caller's transaction. The stream stays locked until that ends.

    `along` gives writes to make in the entry's own statement. They have `NEW_ID` for its id.
    """
    if not transaction.get_connection().in_atomic_block:
        with transaction.atomic():
            return record(stream, event, actor=actor, subject=subject, content=content, along=along)
    if tell := before_entry.get():
        tell(str(event))
    held = _held.get() or {}
    stream = held.pop(stream.id) if stream.id in held else _locked(stream.id)[0]
    if is_erased(stream):
        raise StreamErased(stream.id)
    content = without_shared_reason(content or {}, stream.id)
    encoded = json.dumps(content, separators=(",", ":"), default=str).encode()
    salted = secrets.token_bytes(SALT_BYTES) + encoded
    identity = actor.identity
    entry = Entry(
        log=stream.log,
        stream=stream,
        seq=stream.length + 1,
        event=str(event),
        at=timezone.now(),
        actor_kind=identity.kind,
        actor_id=identity.id,
        actor_name=identity.name,
        subject_id=subject,
        commitment=hashlib.sha256(salted).digest(),
        previous_hash=stream.last_hash,
    )
    entry.encrypted_content = encrypt(stream.key, salted, associated_data=entry.associated_data)
    entry_hash = entry.hash()
    entry.mac = stream.log.mac(entry_hash)
    unsealed = {"unsealed_from": NEW_ID} if stream.unsealed_from is None else {}
    lengthened = updating(stream, length=entry.seq, last_hash=entry_hash, **unsealed)
    write(inserting(entry), lengthened, *along(entry))
    if follow := FOLLOWERS.get(entry.event):
        follow(entry)
    return entry


@prepared
def _locked(stream_id: UUID) -> QuerySet[Stream]:
    streams = Stream.objects.filter(id=stream_id).select_related("log")
    return streams.select_for_update(of=["self"], no_key=True)
