from collections.abc import Iterable

from checkpoints.reading.masking import Masker
from checkpoints.reading.values import Value
from checkpoints.reading.visible import visible


class Lens:
    """Shows content without the `known` secrets of its run, or any that `documents` hold."""

    def __init__(self, *documents: Value, known: Iterable[str], revealed: bool = False) -> None:
        self.masker = None if revealed else Masker(*documents, known=known)

    @property
    def secrets(self) -> frozenset[str]:
        return self.masker.secrets if self.masker else frozenset()

    def value(self, value: Value) -> Value:
        return self.masker.mask(value) if self.masker else value

    def text(self, text: str) -> str:
        return visible(self.masker.mask_text(text) if self.masker else text)


REVEALED = Lens(known=(), revealed=True)
