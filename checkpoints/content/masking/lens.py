from collections.abc import Iterable

from checkpoints.content.display.visible_text import visible
from checkpoints.content.masking.masker import Masker
from checkpoints.content.parsing.values import Value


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
