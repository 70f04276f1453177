"""Values and changes as text with nothing left out, for reports. Mask them first."""

from collections.abc import Iterator

from checkpoints.content.diffs.diff import Change
from checkpoints.content.display.phrases import humanise, plain
from checkpoints.content.display.visible_text import visible
from checkpoints.content.parsing.embedded_json import unfold, unfolding
from checkpoints.content.parsing.media import with_media_described
from checkpoints.content.parsing.values import Value

_INDENT = "  "
_SHORT = 60


@unfolding()
def in_full(value: Value) -> str:
    """Neighbouring short fields share a line, and what is nested is indented."""
    return visible("\n".join(_lines(unfold(value), "")))


def _lines(value: Value, margin: str) -> Iterator[str]:
    if not value or not isinstance(value, dict | list):
        yield margin + with_media_described(plain(value))
        return
    named = (
        ((f"{_name(key)}:", item) for key, item in value.items())
        if isinstance(value, dict)
        else ((f"{number}.", item) for number, item in enumerate(value, 1))
    )
    short: list[str] = []
    for name, item in named:
        first, *rest = _lines(item := unfold(item), margin + _INDENT)
        text = first.removeprefix(margin + _INDENT)
        is_nested = bool(item) and isinstance(item, dict | list)
        if not is_nested and len(text) <= _SHORT and "\n" not in text:
            short.append(f"{name} {text}")
            continue
        if short:
            yield margin + " · ".join(short)
            short = []
        yield from [margin + name, first, *rest] if rest else [f"{margin}{name} {text}"]
    if short:
        yield margin + " · ".join(short)


def _name(key: str | int) -> str:
    name = humanise(key)
    return str(key) if name.endswith("…") else name


def change_in_full(change: Change) -> str:
    """What a value was is left out if it is long, since an earlier change has told it."""
    name = visible(" › ".join(map(_name, change.path))) or "The whole state"
    before, after = change.before, change.after
    was = in_full(before) if not isinstance(before, dict | list) else ""
    was = was if len(was) <= _SHORT else ""
    if change.op == "remove":
        return f"{name}: removed{f', was {was}' * bool(was)}"
    if change.op == "replace" and was:
        return f"{name}: {was} became {in_full(after)}"
    if rest := _continuation(before, after):
        return f"{name}: continued with {in_full(rest)}"
    text = in_full(after)
    gap = "\n" if "\n" in text else " "
    return f"{name}:{' now' * (change.op == 'replace')}{gap}{text}"


def _continuation(before: Value, after: Value) -> str:
    """What was added to a text, unless that would split a word or a number."""
    if not (isinstance(before, str) and isinstance(after, str) and after.startswith(before)):
        return ""
    rest = after[len(before) :]
    return rest.strip() if before[-1:].isspace() or rest[:1].isspace() else ""


def is_larger(value: Value, limit: int) -> bool:
    """Whether it would take more than about `limit` characters. It reads no more than that."""
    waiting = [value]
    while waiting and limit >= 0:
        item = waiting.pop()
        if isinstance(item, dict | list):
            limit -= 10 * len(item)
            if limit >= 0:
                waiting += [*item, *item.values()] if isinstance(item, dict) else item
        else:
            limit -= len(str(item))
    return limit < 0
