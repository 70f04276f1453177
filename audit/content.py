"""Model attributes that are kept encrypted under a stream's data key."""

from typing import Any, Protocol, Self
from uuid import UUID

from audit.keys.encryption import decrypt, encrypt
from audit.models import Stream

_WRITTEN = "_written_content"


class HasContent(Protocol):
    @property
    def id(self) -> UUID: ...

    @property
    def stream(self) -> Stream: ...


class RowText(str):
    """Text that knows the row it was read from, so that whatever shows it can tell what to mask."""

    row: object

    def __new__(cls, text: str, row: object) -> Self:
        self = super().__new__(cls, text)
        self.row = row
        return self

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        """A copy or a pickle must not take the row along."""
        return str, (str(self),)


def take_written(row: object) -> dict[str, bytes | str]:
    """By name, the content that the row was given since it was fetched, or since the last call."""
    written: dict[str, bytes | str] = vars(row).pop(_WRITTEN, {})
    return written


def all_content(row: object) -> list[bytes | str]:
    names = [name for name, each in vars(type(row)).items() if isinstance(each, _Encrypted)]
    return [getattr(row, name) for name in names]


class _Encrypted:
    """Stands in front of the binary column `encrypted_<name>`, which is empty for no content.

    `associated_data`, such as `"note {id} text"`, binds the ciphertext to its row and column.
    Stored content decrypts only with the same text, so keep it when you rename the model or the
    attribute.
    """

    def __init__(self, *, associated_data: str) -> None:
        self.associated_data = associated_data

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name
        self.column = f"encrypted_{name}"

    def read(self, row: HasContent) -> bytes:
        blob = getattr(row, self.column)
        bound_to = self.associated_data.format(id=row.id)
        return decrypt(row.stream.key, blob, associated_data=bound_to) if blob else b""

    def write(self, row: HasContent, plain: bytes, given: bytes | str) -> None:
        vars(row).setdefault(_WRITTEN, {})[self.name] = given
        bound_to = self.associated_data.format(id=row.id)
        blob = encrypt(row.stream.key, plain, associated_data=bound_to) if plain else b""
        setattr(row, self.column, blob)


class EncryptedBytes(_Encrypted):
    def __get__(self, row: Any, owner: type) -> bytes:
        return self if row is None else self.read(row)  # type: ignore[return-value]

    def __set__(self, row: HasContent, plain: bytes) -> None:
        self.write(row, plain, plain)


class EncryptedText(_Encrypted):
    """Takes any Python string, since an agent's error text may hold NUL or half an emoji."""

    def __get__(self, row: Any, owner: type) -> str:
        if row is None:
            return self  # type: ignore[return-value]
        return RowText(self.read(row).decode(errors="surrogatepass"), row)

    def __set__(self, row: HasContent, text: str) -> None:
        self.write(row, text.encode(errors="surrogatepass"), text)
