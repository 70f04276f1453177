"""An action's parameters and result, for a list that must not read the large ones.

A large document has an outline, which is stored beside it, encrypted and unmasked. It names the
nonce of the document's ciphertext, so one that is out of date, missing or damaged is made anew.
"""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from django.db import transaction

from audit.database import in_snapshot
from audit.keys.encryption import Damaged, decrypt, encrypt
from checkpoints.content.display.outlines import outline_of
from checkpoints.content.parsing.values import Value, canonical, dump, load, same_meaning

if TYPE_CHECKING:
    from checkpoints.models.action import Action

LARGE_BYTES = 16 * 1024
OUTLINED = ("claimed_params", "edited_params", "result")
_NONCE = slice(1, 13)


@dataclass(frozen=True)
class Document:
    """`value` is the whole of a small document, and the outline of a large one."""

    value: Value
    size: int
    is_large: bool = False
    # For large parameters: the hash of their `canonical` form.
    digest: str = ""

    def means(self, other: "Document") -> bool:
        """As `same_meaning` would say of the whole parameters."""
        if not (self.is_large or other.is_large):
            return same_meaning(self.value, other.value)
        return (self.digest or _digest(self.value)) == (other.digest or _digest(other.value))

    def equals(self, value: Value) -> bool:
        return self.means(Document(value, 0))


class Start:
    """Takes the start of a column that `ActionQuerySet.brief` deferred, often the whole of it."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name, self.column = name, name.replace("start_of_", "encrypted_")

    def __set__(self, row: "Action", start: bytes | None) -> None:
        # SQLite gives null for a part of an empty blob.
        start = bytes(start or b"")
        vars(row)[self.name if len(start) > LARGE_BYTES else self.column] = start


def start_of(action: "Action", name: str) -> bytes:
    """The column, or if that is large and not loaded, more than `LARGE_BYTES` of it."""
    loaded, column = vars(action), f"encrypted_{name}"
    start: bytes | None = None if column in loaded else loaded.get(f"start_of_{name}")
    return start or getattr(action, column)


def document_of(action: "Action", name: str) -> Document:
    """Raises `Damaged`."""
    if len(start_of(action, name)) <= LARGE_BYTES:
        content = getattr(action, name)
        return Document(load(content or b"null"), len(content))
    if add_outlines(action, [name]) and not (in_snapshot() or action._state.adding):
        row = type(action).objects.filter(id=action.id)
        # The caller may hold other runs' locks, and must not wait for this row as well.
        store = partial(row.update, encrypted_outlines=action.encrypted_outlines)
        transaction.on_commit(store)
    kept = _outlines(action)[name]
    return Document(kept["outline"], int(str(kept["size"])), True, kept["digest"])


def add_outlines(action: "Action", names: list[str]) -> bool:
    """Outline those that are large and have none yet. Says whether the column needs saving."""
    large = [name for name in names if len(start_of(action, name)) > LARGE_BYTES]
    kept = _outlines(action) if large else {}
    due = [name for name in large if kept.get(name, {}).get("nonce") != _nonce(action, name)]
    for name in due:
        value = load(content := getattr(action, name))
        kept[name] = {
            "nonce": _nonce(action, name),
            "size": len(content),
            "digest": "" if name == "result" else _digest(value),
            "outline": outline_of(value),
        }
    if due:
        key, bound_to = action.stream.key, _associated_data(action)
        action.encrypted_outlines = encrypt(key, dump(kept), associated_data=bound_to)
    return bool(due)


def _outlines(action: "Action") -> dict[str, Any]:
    if blob := action.encrypted_outlines:
        with suppress(Damaged):
            content = decrypt(action.stream.key, blob, associated_data=_associated_data(action))
            kept: Any = load(content)
            return dict(kept)
    return {}


def _nonce(action: "Action", name: str) -> str:
    return start_of(action, name)[_NONCE].hex()


def _digest(value: Value) -> str:
    return hashlib.sha256(canonical(value).encode()).hexdigest()


def _associated_data(action: "Action") -> str:
    return f"action {action.id} outlines"
