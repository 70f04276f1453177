from collections.abc import Iterable

from checkpoints.reading.masking import Masker
from checkpoints.reading.values import Value
from checkpoints.reading.visible import visible


class Lens:
    """Shows what stands together on a page: a secret in one of `documents` is hidden in all."""

    def __init__(
        self, *documents: Value, revealed: bool = False, known: Iterable[str] = ()
    ) -> None:
        self.documents = list(documents)
        self._masker = None if revealed else Masker(*documents, known=known)

    def value(self, value: Value) -> Value:
        return self._masker.mask(value) if self._masker else value

    def text(self, text: str) -> str:
        return visible(self._masker.mask_text(text) if self._masker else text)
