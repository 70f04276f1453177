"""Lists and dicts that mask an item only when it is read, so a page masks only what it shows.

The list or dict underneath holds only None. Code that goes round these methods, as some of
Python's own C does, therefore finds nothing rather than something unmasked.
"""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from checkpoints.content.parsing.values import Value

Shown = TypeVar("Shown")


class _MaskCache(dict[Any, Value]):
    """Masks each entry when it is first asked for."""

    def __init__(self, mask: Callable[[Any], Value]) -> None:
        self._mask = mask

    def __missing__(self, place: Any) -> Value:
        shown = self[place] = self._mask(place)
        return shown


class LazyList(list[Any]):
    """`mask` takes an item's position."""

    def __init__(self, original: list[Value], mask: Callable[[int], Value]) -> None:
        super().__init__([None] * len(original))
        self._original = original
        self._mask = _MaskCache(mask).__getitem__

    def __getitem__(self, at: Any) -> Any:
        found = range(len(self))[at]
        return list(map(self._mask, found)) if isinstance(at, slice) else self._mask(found)

    def __iter__(self) -> Iterator[Value]:
        return map(self._mask, range(len(self)))

    def __eq__(self, other: object) -> bool:
        return self._original == other._original if type(other) is LazyList else [*self] == other

    def __ne__(self, other: object) -> bool:
        return not self == other


class LazyDict(dict[str, Any]):
    """`names` maps each masked key to the original key, which `mask` takes."""

    def __init__(
        self, original: dict[str, Value], names: dict[str, str], mask: Callable[[str], Value]
    ) -> None:
        super().__init__(dict.fromkeys(names))
        self._original, self._names, self._mask = original, names, _MaskCache(mask).__getitem__

    def __getitem__(self, key: str) -> Value:
        return self._mask(self._names[key])

    def __iter__(self) -> Iterator[str]:
        # With its own iterator, `dict(...)` and `update` read it through `__getitem__`.
        return iter(self._names)

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self._names else default

    def values(self) -> Any:
        return map(self._mask, self._names.values())

    def items(self) -> Any:
        return zip(self._names, self.values(), strict=True)

    def __eq__(self, other: object) -> bool:
        return self._original == other._original if type(other) is LazyDict else {**self} == other

    def __ne__(self, other: object) -> bool:
        return not self == other


def unmasked(value: Shown) -> Shown:
    """The original of a lazily masked value. Use it to compare, and never show it."""
    return getattr(value, "_original", value)


def unmasked_at(value: dict[str, Value], key: str) -> Value:
    return value._original[value._names[key]] if isinstance(value, LazyDict) else value[key]
