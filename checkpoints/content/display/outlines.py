"""A small stand-in for a large document, from which a list makes its line."""

from checkpoints.content.display.in_full import is_larger
from checkpoints.content.display.phrases import count
from checkpoints.content.parsing.values import Value

_LONGEST_KEPT = 1_000
_MOST_FIELDS = 100
_LONGEST_OUTLINE = 8_000


def outline_of(value: Value) -> Value:
    """The same fields, with each large text or list replaced by its size, as "[5,000 items]".

    Nothing is cut, and an object keeps all its fields or none. So a secret is there whole and
    beside its name, or not at all, and the outline can be masked as the document would be.
    """
    for levels in (3, 2, 1):
        for longest in (_LONGEST_KEPT, _LONGEST_KEPT // 10):
            if not is_larger(found := _outline(value, levels, longest), _LONGEST_OUTLINE):
                return found
    return _outline(value, 0, _LONGEST_KEPT)


def _outline(value: Value, levels: int, longest: int) -> Value:
    if not is_larger(value, longest):
        return value
    if isinstance(value, list):
        return f"[{count(len(value), 'item')}]"
    if not isinstance(value, dict):
        return f"[{count(len(str(value)), 'character')}]"
    if not levels or len(value) > _MOST_FIELDS:
        return f"[{count(len(value), 'field')}]"
    return {key: _outline(item, levels - 1, longest) for key, item in value.items()}
