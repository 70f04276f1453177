"""Make a request safe to repeat."""

import hashlib
import hmac
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from typing import Any, TypeAlias, TypeVar
from uuid import UUID

from django.conf import settings
from django.utils import timezone

from audit.refusals import Refusal
from audit.statements import inserting, updating, write
from audit.transactions import service
from checkpoints.models import RememberedAnswer
from tenants import text
from tenants.access import Caller

REMEMBERED_FOR = timedelta(hours=24)

Memo: TypeAlias = dict[str, Any]
T = TypeVar("T")


class KeyReused(Refusal):
    status = 422


class _StartOver(Exception):
    """Rolls a request back, so that it is tried again with its key looked up first."""


def answer_once(
    *,
    actor: Caller,
    path: str,
    key: str,
    body: bytes,
    perform: Callable[[], tuple[T, Memo | None]],
    recall: Callable[[Memo], T],
    optimistic: bool = False,
) -> T:
    """`perform` gives an answer and the ids to `recall` it by; None if it is not to be remembered.

    An `optimistic` request is first taken to be new, which writes its key's row once and not
    twice. `perform` may then run twice, so a rollback must undo all that it does.
    """
    text.reference("Idempotency-Key", key)
    scope = UUID(bytes=hashlib.sha256(f"{actor.id}\n{path}\n{key}".encode()).digest()[:16])
    body_mac = hmac.digest(settings.SECRET_KEY.encode(), body, "sha256")
    if optimistic:
        with suppress(_StartOver):
            return _perform_as_new(scope, body_mac, perform, actor=actor)
    return _perform_or_recall(scope, body_mac, perform, recall, actor=actor)


@service
def _perform_as_new(
    scope: UUID, body_mac: bytes, perform: Callable[[], tuple[T, Memo | None]], *, actor: Caller
) -> T:
    """Only an answer whose key turns out to be unused stands.

    A refusal or a "waiting" may be owed to the original request, and so proves nothing. The insert
    waits for any other request that holds the key.
    """
    try:
        answer, memo = perform()
    except Refusal:
        raise _StartOver from None
    remembered = RememberedAnswer(scope=scope, memo=memo, body_mac=body_mac)
    if memo is None or not write(inserting(remembered, ignore_conflicts=True)):
        raise _StartOver
    return answer


@service
def _perform_or_recall(
    scope: UUID,
    body_mac: bytes,
    perform: Callable[[], tuple[T, Memo | None]],
    recall: Callable[[Memo], T],
    *,
    actor: Caller,
) -> T:
    """The key's row is locked first, so that a repeat which overtakes the original waits for it."""
    remembered = RememberedAnswer(scope=scope)
    if not write(inserting(remembered, ignore_conflicts=True)):
        remembered = RememberedAnswer.objects.select_for_update().get(scope=scope)
    if remembered.memo and remembered.created_at > timezone.now() - REMEMBERED_FOR:
        # Erasure blanks `body_mac`, and `recall` then raises `Erased`.
        if remembered.body_mac and remembered.body_mac != body_mac:
            detail = "This Idempotency-Key was used with another body. Use a new one."
            raise KeyReused("idempotency_key_reused", detail)
        return recall(remembered.memo)
    answer, memo = perform()
    write(updating(remembered, memo=memo, body_mac=body_mac, created_at=timezone.now()))
    return answer


def forget_old_answers() -> None:
    RememberedAnswer.objects.filter(created_at__lt=timezone.now() - REMEMBERED_FOR).delete()
