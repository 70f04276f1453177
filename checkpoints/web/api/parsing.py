"""Split a request body into its fields, keeping each one's exact bytes."""

import json
import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any, NoReturn

import msgspec
from django.conf import settings

from audit.refusals import Invalid
from checkpoints.content.parsing import pointers
from checkpoints.content.parsing.value_counts import has_more_values

_SPACE = re.compile(r"[ \t\r\n]*")
_COMPACT_START = re.compile(rb'\{"\w+":\S')
_MOST_FIELDS = 100
_CONTAINERS: dict[type, Callable[[Any], Iterable[Any]]] = {
    list: iter,
    dict: dict.values,
    tuple: lambda pairs: (value for _, value in pairs),
}


class _NotANumber(Exception):
    pass


def _refuse_constant(name: str) -> NoReturn:
    raise _NotANumber(name)


# Checks JSON and builds as little as it can. An object becomes a tuple of pairs, so that a
# repeated key hides nothing from the depth check.
_checker = json.JSONDecoder(
    parse_int=len, parse_float=len, parse_constant=_refuse_constant, object_pairs_hook=tuple
)
_locator = json.JSONDecoder(
    parse_int=len, parse_float=len, parse_constant=_NotANumber, object_pairs_hook=tuple
)
_compact_reader = msgspec.json.Decoder(dict[str, Any], float_hook=msgspec.Raw)


def split_body(body: bytes) -> dict[str, bytes]:
    """An empty body has no fields."""
    # With a character for each byte, the text is read faster and its positions are the body's.
    text = body.removeprefix(BOM_UTF8).decode("latin-1")
    if has_more_values(text, settings.MAX_VALUES):
        limit = f"It holds more than {settings.MAX_VALUES:,} values"
        raise Invalid.field("body", f"{limit}. Keep bulk data elsewhere, and save a reference.")
    if fields := _split_if_compact(body):
        return fields
    try:
        body.decode("utf-8")
        return {name: value.encode("latin-1") for name, value in _fields(text)}
    except UnicodeDecodeError as error:
        raise Invalid.field("body", f"It must be UTF-8, and byte {error.start} is not.") from None
    except json.JSONDecodeError as error:
        line = error.doc[error.pos - error.colno + 1 : error.pos]
        where = f"line {error.lineno}, column {len(_as_sent(line)) + 1}"
        raise Invalid.field("body", f"It is not valid JSON at {where}: {error.msg}.") from None


def _as_sent(text: str) -> str:
    return text.encode("latin-1").decode(errors="replace")


def _split_if_compact(body: bytes) -> dict[str, bytes] | None:
    """A quicker way, for a sound body that is written as the client writes it.

    msgspec drops repeated keys and respells values, so it is used only if it round-trips exactly.
    """
    if not _COMPACT_START.match(body):
        return None
    try:
        values = _compact_reader.decode(body)
        if len(values) > _MOST_FIELDS or _is_too_deep(values.values()):
            return None
        fields = {name: msgspec.json.encode(value) for name, value in values.items()}
    except (msgspec.MsgspecError, ValueError, RecursionError):
        return None
    rewritten = msgspec.json.encode({name: msgspec.Raw(raw) for name, raw in fields.items()})
    return fields if rewritten == body else None


def _fields(text: str) -> Iterator[tuple[str, str]]:
    at = _skip(text, 0)
    if at == len(text):
        return
    at = _expect("{", text, at, "Expecting an object")
    names: set[str] = set()
    while not text.startswith("}", at):
        if names:
            at = _expect(",", text, at, "Expecting ',' or '}'")
        if not text.startswith('"', at):
            raise json.JSONDecodeError("Expecting a name in double quotes", text, at)
        start, at = at, _checker.raw_decode(text, at)[1]
        name = json.loads(_as_sent(text[start:at]))
        if name in names:
            raise Invalid.field(name[:100], "This field is given twice.")
        if len(names) == _MOST_FIELDS:
            raise Invalid.field("body", f"It has more than {_MOST_FIELDS} fields.")
        names.add(name)
        start = _expect(":", text, _skip(text, at), "Expecting ':'")
        end = _end_of_value(name[:100], text, start)
        yield name, text[start:end]
        at = _skip(text, end)
    if _skip(text, at + 1) != len(text):
        raise json.JSONDecodeError("Extra data", text, at + 1)


def _skip(text: str, at: int) -> int:
    space = _SPACE.match(text, at)
    assert space is not None
    return space.end()


def _expect(character: str, text: str, at: int, otherwise: str) -> int:
    if not text.startswith(character, at):
        raise json.JSONDecodeError(otherwise, text, at)
    return _skip(text, at + 1)


def _end_of_value(name: str, text: str, start: int) -> int:
    too_deep = Invalid.field(name, f"It is nested more than {settings.MAX_DEPTH} levels deep.")
    try:
        try:
            value, end = _checker.raw_decode(text, start)
        except _NotANumber as constant:
            path = _path_to_constant(_locator.raw_decode(_as_sent(text[start:]))[0]) or []
            where = pointers.join([name, *path])[:500]
            message = f"{where} is {constant}, and JSON has no NaN or Infinity. Send null or text."
            raise Invalid.field(name, message) from None
    except RecursionError:
        raise too_deep from None
    if _is_too_deep([value]):
        raise too_deep
    return end


def _is_too_deep(level: Iterable[Any]) -> bool:
    for _ in range(settings.MAX_DEPTH + 1):
        containers = [item for item in level if type(item) in _CONTAINERS]
        if not containers:
            return False
        level = chain.from_iterable(_CONTAINERS[type(each)](each) for each in containers)
    return True


def _path_to_constant(value: Any) -> list[str | int] | None:
    if isinstance(value, _NotANumber):
        return []
    if isinstance(value, list | tuple):
        for step, item in enumerate(value) if isinstance(value, list) else value:
            if (rest := _path_to_constant(item)) is not None:
                return [step, *rest]
    return None
