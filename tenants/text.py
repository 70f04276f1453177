"""Validate the text that callers send, in the same way for the API, pages and commands."""

import re
from collections.abc import Iterable

from django.conf import settings

from audit.refusals import Invalid
from audit.shared_reasons import SharedReason
from tenants.reading.similar_names import as_read, twin_of

# A database column can hold neither NUL nor a lone surrogate.
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_LONGEST_NAME = 255


def reference(field: str, text: str) -> str:
    """Something that identifies, and so is kept exactly as sent."""
    return _identifying(field, text, settings.MAX_REFERENCE_LENGTH)


def name(field: str, text: str) -> str:
    """The name of a tenant, an agent or the like. Its column's length is the limit."""
    if not as_read(text := _identifying(field, text.strip(), _LONGEST_NAME)):
        raise Invalid.field(field, "This holds only invisible characters. Type the name by hand.")
    return text


def unique_name(field: str, text: str, kind: str, others: Iterable[str], *, now: str = "") -> str:
    """A name that reads like none of the others. The caller holds the lock that guards them.

    What it is called `now` always passes, since earlier versions allowed twins.
    """
    if now and text.strip() == now:
        return now
    if twin := twin_of(text := name(field, text), others):
        raise Invalid.field(field, f"The {kind} {twin} exists already.")
    return text


def label(field: str, text: str) -> str:
    return storable(field, _within(field, text.strip(), settings.MAX_LABEL_LENGTH))


def summary(field: str, text: str, *, required: bool = False) -> str:
    return _content(field, text, settings.MAX_LABEL_LENGTH, required)


def prose(field: str, text: str, *, required: bool = False) -> str:
    """A reason, a note, a question or an answer."""
    if isinstance(text, SharedReason):
        return text  # It was checked when it was typed, and must not become a plain copy.
    return _content(field, text.replace("\r\n", "\n"), settings.MAX_PROSE_LENGTH, required)


def storable(field: str, text: str) -> str:
    if found := _UNSTORABLE.search(text):
        what = "NUL" if found[0] == "\x00" else "half of a surrogate pair"
        raise Invalid.field(
            field,
            f"Character {found.start() + 1} is U+{ord(found[0]):04X} ({what}), "
            "which this field cannot hold.",
        )
    return text


def _identifying(field: str, text: str, limit: int) -> str:
    if not text.strip():
        raise Invalid.field(field, "This must not be empty.")
    return storable(field, _within(field, text, limit))


def _content(field: str, text: str, limit: int, required: bool) -> str:
    if required and not text.strip():
        raise Invalid.field(field, "This is required.")
    return _within(field, text.strip(), limit)


def _within(field: str, text: str, limit: int) -> str:
    if len(text) > limit:
        raise Invalid.field(field, f"This has {len(text):,} characters; the limit is {limit:,}.")
    return text
