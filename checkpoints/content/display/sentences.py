"""Sentences about a run as plain data, which a page or a report puts into its own markup."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal, Self, TypeAlias

from checkpoints.content.display.in_full import in_full
from checkpoints.content.display.phrases import cut, gist
from checkpoints.content.display.visible_text import visible
from checkpoints.content.masking.masker import Masker, mask_text
from checkpoints.content.parsing.values import Value

_LONGEST = 500
_MOST_LISTED = 8


@dataclass(frozen=True, slots=True)
class Piece:
    """Words, a value to highlight, a link or a time. Pieces carry their own spaces."""

    text: str = ""
    style: Literal["plain", "value"] = "plain"
    url: str = ""
    at: datetime | None = None


Line: TypeAlias = tuple[Piece, ...]


def line(*pieces: Piece | str | datetime | None) -> Line:
    return tuple(_piece(piece) for piece in pieces if piece)


def _piece(given: Piece | str | datetime) -> Piece:
    if isinstance(given, datetime):
        return Piece(at=given)
    return Piece(given) if isinstance(given, str) else given


def value(text: str) -> Piece:
    return Piece(text, "value")


def joined(words: Iterable[str]) -> str:
    """As in "a, b and c"."""
    *rest, last = list(words) or [""]
    return f"{', '.join(rest)} and {last}" if rest else last


@dataclass(frozen=True)
class Wording:
    """Masks and shortens what an agent or a person wrote, for showing it in a sentence."""

    masker: Masker | None
    """Holds the run's secrets. If it is None, text is shown unmasked."""
    in_full: bool = False
    """Otherwise long texts and long lists are cut short."""

    @property
    def reveal(self) -> bool:
        return self.masker is None

    @property
    def secrets(self) -> frozenset[str]:
        return self.masker.secrets if self.masker else frozenset()

    def with_secrets_of(self, *documents: Value) -> Self:
        """A copy that also masks these documents' secrets, which the run may not have stored."""
        return replace(self, masker=self.masker and Masker(*documents, known=self.secrets))

    def note_shown(self, shown: Value, path: Sequence[str | int] = ()) -> None:
        """Called with each masked value that is written out, for a report that adds the rest."""

    def note_parsed(self, size: int) -> None:
        """Called with the bytes that a chat's state holds beside its messages."""

    def text(self, text: str) -> str:
        if self.masker:
            text = mask_text(self.masker.mask_text(text))
        return visible(text) if self.in_full else cut(text, _LONGEST)

    def quote(self, text: str) -> str:
        return f"“{self.text(text)}”" if text else ""

    def gist(self, document: Value, limit: int) -> str:
        shown = self.masker.mask(document) if self.masker else document
        self.note_shown(shown)
        return in_full(shown) if self.in_full else gist(shown, limit)

    def listing(self, texts: Sequence[str]) -> str:
        shown = texts if self.in_full else texts[:_MOST_LISTED]
        rest = [f"{len(texts) - len(shown):,} more"] * (len(shown) < len(texts))
        return joined([*map(self.text, shown), *rest])
