from collections.abc import Iterable
from typing import Any

from checkpoints.content.display.visible_text import visible
from checkpoints.content.masking.masker import Masker
from checkpoints.content.parsing.values import Raw, Value, load


class Lens:
    """Shows content without the `known` secrets of its run, or any that `documents` hold.

    A document that is given as its JSON bytes is parsed once, and can be given to `json`.
    """

    def __init__(
        self, *documents: "Value | bytes", known: Iterable[str], revealed: bool = False
    ) -> None:
        self._parsed = {raw: load(raw) for raw in documents if isinstance(raw, bytes) and raw}
        values = [each for each in documents if not isinstance(each, bytes)]
        self.masker = None if revealed else Masker(*values, *self._parsed.values(), known=known)

    @property
    def secrets(self) -> frozenset[str]:
        return self.masker.secrets if self.masker else frozenset()

    def value(self, value: Value) -> Value:
        return self.masker.mask(value) if self.masker else value

    def json(self, raw: bytes) -> Any:
        if not raw:
            return None
        return self.masker.mask(self._parsed[raw]) if self.masker else Raw(raw)

    def mask(self, text: str) -> str:
        return self.masker.mask_text(text) if self.masker else text

    def text(self, text: str) -> str:
        """For a page, where invisible characters are marked too."""
        return visible(self.mask(text))


REVEALED = Lens(known=(), revealed=True)
