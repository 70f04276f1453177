"""Columns that are encrypted, and can still be searched: names, labels and tags.

Whoever sends such a text may put a card number or a secret in it, and a secret may only be
recognised as one later. So all of them are encrypted, and no rule decides which. Equal texts give
equal columns, which lets `=`, `IN`, joins and unique indexes work. Order and `LIKE` cannot.

The keys derive from the installation's stream, so they outlast a rotation of the master key.
"""

import hmac
from base64 import b85decode, b85encode
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any
from uuid import UUID

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV
from django.db import connection as db
from django.db import models
from django.db.models.lookups import Exact, In, IsNull
from django.db.models.query_utils import DeferredAttribute

from audit.content import RowText
from audit.recording import installation_stream

if TYPE_CHECKING:
    _Text = models.TextField[str, str]
    _Binary = models.BinaryField[bytes, bytes]
    _Uuid = models.Field[UUID, UUID]
else:
    _Text, _Binary, _Uuid = models.TextField, models.BinaryField, models.Field

# The value of a column that does not decrypt. It differs from the log, so verification reports it.
DAMAGED = "(damaged)"
_TERM = b" "
_ROWS_AT_ONCE = 1000


@cache
def _cipher() -> AESSIV:
    return AESSIV(hmac.digest(installation_stream().key, b"references", "sha512"))


def forget_keys(**signal: object) -> None:
    """Clear the cached keys, which is needed after a recovery has replaced the database."""
    _cipher.cache_clear()


def encrypt_reference(text: str) -> str:
    """Base 85, since two of the longest references must fit in one entry of an index."""
    if not text:
        return ""
    return b85encode(_cipher().encrypt(text.encode(errors="surrogatepass"), None)).decode()


def decrypt_reference(stored: str) -> str:
    if not stored:
        return ""
    cipher = _cipher()
    try:
        return cipher.decrypt(b85decode(stored), None).decode(errors="surrogatepass")
    except (InvalidTag, ValueError):
        return DAMAGED


def encrypt_term(term: bytes) -> bytes:
    return _TERM + _cipher().encrypt(term, [b"term"])


def decrypt_term(stored: bytes) -> bytes:
    if not stored:
        return b""
    try:
        return _cipher().decrypt(stored.removeprefix(_TERM), [b"term"])
    except (InvalidTag, ValueError):
        return DAMAGED.encode()


def _as_column(given: Any, column: Any) -> Any:
    """Give a `Value` the column's field, so that it is encrypted as a plain value would be."""
    if isinstance(given, models.Value):
        given = given.copy()
        given.output_field = column.output_field
    return given


class _Exact(Exact):
    def __init__(self, lhs: Any, rhs: Any) -> None:
        super().__init__(lhs, _as_column(rhs, lhs))


class _In(In):
    def __init__(self, lhs: Any, rhs: Any) -> None:
        is_list = isinstance(rhs, list | tuple)
        super().__init__(lhs, [_as_column(each, lhs) for each in rhs] if is_list else rhs)


class _Searchable:
    """Any other lookup would compare ciphertext and silently find nothing, so it is an error."""

    def get_lookup(self, name: str) -> Any:
        return {"exact": _Exact, "in": _In, "isnull": IsNull}.get(name)


class _AsRowText(DeferredAttribute):
    def __get__(self, row: Any, owner: Any = None) -> Any:
        text = super().__get__(row, owner)
        return RowText(text, row) if isinstance(text, str) else text

    def __set__(self, row: models.Model, text: object) -> None:
        row.__dict__[self.field.attname] = str(text) if isinstance(text, RowText) else text


class ReferenceField(_Searchable, _Text):
    descriptor_class = _AsRowText

    def get_db_prep_value(self, value: Any, connection: Any, prepared: bool = False) -> Any:
        return None if value is None else encrypt_reference(str(value))

    def from_db_value(self, value: str | None, expression: Any, connection: Any) -> str | None:
        return value and decrypt_reference(value)


class DerivedIdField(_Searchable, _Uuid):
    """A UUID that is a hash of a reference, and so would give a card number away to a search."""

    empty_strings_allowed = False

    def get_internal_type(self) -> str:
        return "TextField"

    def get_db_prep_value(self, value: Any, connection: Any, prepared: bool = False) -> Any:
        return None if value is None else encrypt_reference(UUID(str(value)).hex)

    def from_db_value(self, value: str | None, expression: Any, connection: Any) -> UUID | None:
        if value is None:
            return None
        text = decrypt_reference(value)
        return UUID(int=0) if text in ("", DAMAGED) else UUID(text)


class TermField(_Searchable, _Binary):
    """A reference in the one form that all its spellings share, as bytes."""

    def get_db_prep_value(self, value: Any, connection: Any, prepared: bool = False) -> Any:
        return super().get_db_prep_value(value and encrypt_term(value), connection, prepared)

    def from_db_value(self, value: bytes | None, expression: Any, connection: Any) -> bytes | None:
        return None if value is None else decrypt_term(bytes(value))


def recode(model: Any, names: list[str], convert: Callable[[Any], Any]) -> None:
    """For a migration: put these columns of every row through `convert`, unless they are empty."""
    rows = model._base_manager.order_by("pk").values_list("pk", *names)
    changes = ", ".join(f'"{name}" = %s' for name in names)
    sql = f'UPDATE "{model._meta.db_table}" SET {changes} WHERE id = %s'  # noqa: S608
    batch = list(rows[:_ROWS_AT_ONCE])
    while batch:
        values = [
            [*(each and convert(each) for each in old), model._meta.pk.get_db_prep_value(pk, db)]
            for pk, *old in batch
            if any(old)
        ]
        with db.cursor() as cursor:
            cursor.executemany(sql, values)
        batch = list(rows.filter(pk__gt=batch[-1][0])[:_ROWS_AT_ONCE])
