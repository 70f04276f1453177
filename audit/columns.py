"""Column values in the form that log entries store and that verification compares."""

import hashlib
from datetime import UTC, date, datetime
from uuid import UUID

from django.db.models import Model, TextField
from django.db.models.functions import Cast

_DIGEST = "_sha256"


def columns(row: object, *names: str) -> dict[str, object]:
    """The values that an entry stores under `row`, for the row that is its subject."""
    return {name: column(row, name) for name in names}


def save_columns(row: Model, **fields: object) -> dict[str, object]:
    """Set and save these fields alone, and return them as `columns` does."""
    for name, value in fields.items():
        setattr(row, name, value)
    row.save(update_fields=list(fields))
    return columns(row, *fields)


def column(row: object, name: str) -> object:
    """`params_sha256` stands for the hash of the bytes in `params`."""
    if name.endswith(_DIGEST):
        return hashlib.sha256(getattr(row, name.removesuffix(_DIGEST))).hexdigest()
    return as_logged(getattr(row, name))


def as_logged(value: object) -> object:
    return str(value) if isinstance(value, UUID | date) else value


def quick_time(name: str) -> Cast:
    """A column of times, read through its text. Django's own reader is several times slower."""
    return Cast(name, _TimeAsText())


class _TimeAsText(TextField):
    def from_db_value(self, text: str, expression: object, connection: object) -> datetime:
        at = datetime.fromisoformat(text)
        return at if at.tzinfo else at.replace(tzinfo=UTC)
