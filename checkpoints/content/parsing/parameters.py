"""The single values in an action's parameters."""

from collections.abc import Iterator

from checkpoints.content.display.page_pointers import Path
from checkpoints.content.parsing.values import Value


def leaves(value: Value, path: Path = ()) -> Iterator[tuple[Path, Value]]:
    """Each single value, in the order written. Masking keeps that order."""
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, (*path, key))
    else:
        yield path, value
