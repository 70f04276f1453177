"""An action's parameters as the fields of a form, and back."""

from collections.abc import Iterator, Mapping
from itertools import count

from checkpoints.content.display.page_pointers import Path
from checkpoints.content.parsing.values import Value


def leaves(value: Value, path: Path = ()) -> Iterator[tuple[Path, Value]]:
    """Each single value, in the order written. Masking keeps that order."""
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, (*path, key))
    else:
        yield path, value


def with_leaves(value: Value, changes: Mapping[int, Value]) -> Value:
    """A copy in which some leaves, numbered as `leaves` gives them, are replaced."""
    positions = count()

    def copy(part: Value) -> Value:
        if isinstance(part, dict):
            return {key: copy(item) for key, item in part.items()}
        if isinstance(part, list):
            return [copy(item) for item in part]
        return changes.get(next(positions), part)

    return copy(value)
