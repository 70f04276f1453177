"""Whether two accounts look like one person's. That is a reason to ask, and never a proof."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Names:
    """Without case, accents or punctuation: `Anna.Müller` is `anna_muller`."""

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
