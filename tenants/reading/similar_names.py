"""Names that people cannot tell apart, and accounts that look like one person's."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

# Beside the format characters, these print as nothing: selectors, a joiner and fillers.
_UNSEEN = re.compile("[\u034f\u115f\u1160\u180b-\u180f\ufe00-\ufe0f\U000e0100-\U000e01ef]")


def as_read(name: str) -> str:
    """Without what readers overlook: case, spaces, invisible characters and the Unicode form."""
    letters = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", name).casefold())
    letters = "".join(_UNSEEN.sub("", letters).split())
    return "".join(each for each in letters if unicodedata.category(each) not in ("Cc", "Cf"))


def twin_of(name: str, others: Iterable[str]) -> str | None:
    """The first of the others that reads the same."""
    read = as_read(name)
    return next((other for other in others if as_read(other) == read), None)


@dataclass(frozen=True)
class Names:
    """Without case, accents or punctuation: `Anna.Müller` is `anna_muller`.

    That two accounts resemble each other is a reason to ask, and never a proof.
    """

    whole: frozenset[str]
    # What stands before the @ of each address. Two addresses must agree in their domains too.
    local: frozenset[str]

    @classmethod
    def of(cls, names: Iterable[str]) -> Self:
        whole = frozenset(map(_folded, names)) - {""}
        return cls(whole, frozenset(name.partition("@")[0] for name in whole if "@" in name))

    def resemble(self, other: Self) -> bool:
        return bool(self.whole & (other.whole | other.local) or self.local & other.whole)


def _folded(name: str) -> str:
    letters = unicodedata.normalize("NFKD", name.casefold())
    return "".join(each for each in letters if each.isalnum() or each == "@")
