"""Remember for a short while which forms were sent, and how each was answered.

Every key here is derived from something that only the browser holds: the form's token for the
answer, and the CSRF cookie for a page or a preview. The database and the master key together open
none of it, and give no way to test a guess at a password.
"""

import json
from dataclasses import asdict, dataclass
from datetime import timedelta
from functools import cached_property
from typing import Any, Literal
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.crypto import salted_hmac

from audit.keys.encryption import Damaged, decrypt, encrypt
from tenants.models import SentForm

REMEMBERED_FOR = timedelta(hours=1)
SECRET_MINUTES = 10

Column = Literal["encrypted_page", "encrypted_fields"]


@dataclass(frozen=True)
class Answer:
    """A redirect. `cookies_before` and `cookies_after` are those of the session and of CSRF."""

    location: str
    messages: list[tuple[int, str]]
    cookies_before: dict[str, str]
    cookies_after: dict[str, str]
    has_changed: bool
    given_at: float


@dataclass(frozen=True)
class Sending:
    """One form, as it was rendered once and filled in. `secret` is a keyed hash of all that."""

    secret: bytes

    @cached_property
    def id(self) -> UUID:
        return UUID(bytes=keyed_digest("id", self.secret.hex())[:16])

    def find(self) -> SentForm | None:
        row = SentForm.objects.filter(id=self.id).only("sent_at", "encrypted_answer").first()
        if row and row.sent_at <= timezone.now() - REMEMBERED_FOR:
            row.delete()
            return None
        return row

    def note_change(self) -> None:
        """Call it in the transaction of the change, so that both last or neither does."""
        SentForm.objects.bulk_create([SentForm(id=self.id)], ignore_conflicts=True)

    def remember(self, answer: Answer, kept: dict[Column, Any]) -> None:
        columns: dict[str, bytes] = {
            column: _encrypted(_browser_key(self.id, answer.cookies_after), column, value)
            for column, value in kept.items()
        }
        columns["encrypted_answer"] = _encrypted(self.secret, "encrypted_answer", asdict(answer))
        SentForm.objects.bulk_create(
            [SentForm(id=self.id, **columns)],
            update_conflicts=True,
            update_fields=[*columns],
            unique_fields=["id"],
        )

    def answer_in(self, row: SentForm) -> Answer | None:
        found = _decrypted(self.secret, "encrypted_answer", row.encrypted_answer)
        return Answer(**found) if found else None

    def forget(self) -> None:
        SentForm.objects.filter(id=self.id).delete()


def keyed_digest(purpose: str, value: object) -> bytes:
    message = json.dumps(value, sort_keys=True)
    return salted_hmac(f"sent form {purpose}", message, algorithm="sha256").digest()


def kept_for(cookies: dict[str, str], sent_id: UUID, column: Column) -> Any:
    """None if it has expired, or was kept for another browser or another session."""
    lifetime = timedelta(minutes=SECRET_MINUTES) if column == "encrypted_page" else REMEMBERED_FOR
    rows = SentForm.objects.filter(id=sent_id, sent_at__gt=timezone.now() - lifetime)
    blob = rows.values_list(column, flat=True).first()
    return _decrypted(_browser_key(sent_id, cookies), column, blob or b"")


def forget_old_forms() -> None:
    _older_than(REMEMBERED_FOR).delete()
    shown = _older_than(timedelta(minutes=SECRET_MINUTES)).exclude(encrypted_page=b"")
    shown.update(encrypted_page=b"")


def _older_than(age: timedelta) -> QuerySet[SentForm]:
    return SentForm.objects.filter(sent_at__lte=timezone.now() - age)


def _browser_key(sent_id: UUID, cookies: dict[str, str]) -> bytes:
    return keyed_digest("browser", [str(sent_id), cookies])


def _encrypted(key: bytes, column: str, value: object) -> bytes:
    return encrypt(key, json.dumps(value).encode(), associated_data=f"sent form {column}")


def _decrypted(key: bytes, column: str, blob: bytes | memoryview) -> Any:
    try:
        return json.loads(decrypt(key, blob, associated_data=f"sent form {column}"))
    except Damaged:
        return None
