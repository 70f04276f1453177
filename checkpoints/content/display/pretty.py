"""JSON for people to read and edit: digits as saved, letters unescaped."""

from collections.abc import Iterator
from json.encoder import encode_basestring, encode_basestring_ascii

from checkpoints.content.display.visible_text import replace_unseen
from checkpoints.content.parsing.values import Value, dump


def pretty(value: Value, limit: int | None = None) -> str:
    """Indented JSON that reads back as `value`, with unseen characters as `\\u` escapes.

    Past `limit` characters it stops, and ends in "…".
    """
    parts, size = [], 0
    for part in _parts(value, "\n", "  "):
        parts.append(part)
        size += len(part)
        if limit is not None and size > limit:
            return "".join(parts)[:limit] + "…"
    return "".join(parts)


def one_line_json(value: Value) -> str:
    return "".join(_parts(value, "", ""))


def _parts(value: Value, margin: str, step: str) -> Iterator[str]:
    if isinstance(value, str):
        yield _quoted(value)
    elif value and isinstance(value, dict | list):
        opening, closing = "{}" if isinstance(value, dict) else "[]"
        inner = margin + step
        lead = opening + inner
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield f"{lead}{_quoted(key)}: " if isinstance(key, str) else lead
            yield from _parts(item, inner, step)
            lead = "," + (inner or " ")
        yield margin + closing
    else:
        yield dump(value).decode()


def _quoted(text: str) -> str:
    return replace_unseen(encode_basestring(text), lambda char: encode_basestring_ascii(char)[1:-1])
