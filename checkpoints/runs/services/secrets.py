"""Collect the secrets in whatever a run stores, for `visibility.masking` to hide.

Saving any row of a run does this through a signal. Code that writes through `audit.statements`, or
only to the log, calls `remember_secrets`.
"""

import hashlib
import json
from collections.abc import Collection, Iterable

from django.conf import settings
from django.db import transaction
from django.db.models import Model

from audit.actors import SYSTEM
from audit.content import take_written
from audit.keys.encryption import Damaged
from audit.large_requests import LARGE_BYTES
from audit.recording import record
from checkpoints.content.masking.card_flag import holds_card_data
from checkpoints.content.masking.masker import TOO_MANY
from checkpoints.content.masking.secret_search import find_secrets, secrets_in
from checkpoints.content.parsing.graph_states import Write
from checkpoints.content.parsing.langgraph_values import Unpacker
from checkpoints.content.parsing.values import Value
from checkpoints.events import Event
from checkpoints.models import Run
from checkpoints.visibility.masking import own_secrets

MOST_SECRETS = 1_000
MOST_CHARACTERS = 250_000


def remember_secrets(run: Run, found: Collection[str]) -> None:
    """Add to the run's secrets. Past the limits, anything that could be a secret is masked."""
    try:
        if found and _additions(own_secrets(run), found):
            _add(run, found)
    except Damaged:
        pass  # Masking fails closed on the damaged list, which stays for verification to name.


@transaction.atomic(savepoint=False)
def _add(run: Run, found: Collection[str]) -> None:
    # The caller's copy of the run may be older than its lock.
    current = Run.objects.select_for_update(no_key=True).filter(id=run.id)
    run.encrypted_secret_list = current.values_list("encrypted_secret_list", flat=True).get()
    known = own_secrets(run)
    if new := _additions(known, found):
        run.secret_list = json.dumps(sorted(known | new)).encode()
        run.change(encrypted_secret_list=run.encrypted_secret_list)
        content = {"digests": sorted(secret_digests(new))}
        record(run.stream, Event.SECRETS_FOUND, actor=SYSTEM, subject=run.id, content=content)


def _additions(known: frozenset[str], found: Collection[str]) -> set[str]:
    new: set[str] = set()
    room = MOST_CHARACTERS - sum(map(len, known))
    for secret in sorted(set(found) - known, key=lambda each: (len(each), each)):
        room -= len(secret)
        if room < 0 or len(known) + len(new) >= MOST_SECRETS:
            return new | ({TOO_MANY} - known)
        new.add(secret)
    return new


def secret_digests(secrets: Iterable[str]) -> set[str]:
    """The secrets' hashes, which the audit log records and verification compares."""
    return {hashlib.sha256(each.encode(errors="surrogatepass")).hexdigest() for each in secrets}


def secrets_in_content(contents: Iterable[bytes | str]) -> frozenset[str]:
    """Bytes are JSON, and strings are text."""
    given = filter(None, contents)
    return frozenset().union(
        *(secrets_in(each) if isinstance(each, bytes) else find_secrets(each) for each in given)
    )


def scan_ahead(state: bytes) -> None:
    """Search a large state before its save takes a lock, which on SQLite keeps every writer out.

    Both searches remember the pieces that were clean, so under the lock they take 35 ms for
    16 MiB in place of 900.
    """
    if LARGE_BYTES < len(state) <= settings.MAX_STATE_BYTES:
        secrets_in(state)
        holds_card_data(state)


def written_values(writes: Iterable[Write]) -> list[Value]:
    """Each written value under its channel's name, since the name may mark it as a secret."""
    unpack = Unpacker()
    return [{each.channel: unpack(each.packed)} for each in writes]


def remember_secrets_of_row(instance: Model, **signal: object) -> None:
    """Connected to `post_save`, so that no service, and no new column, can be forgotten."""
    if (written := take_written(instance)) and (run := getattr(instance, "run", None)):
        written.pop("salt", None)  # A review's random bytes are no JSON.
        remember_secrets(run, secrets_in_content(written.values()))
