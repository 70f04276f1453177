"""A `Comparison` as sentences, a page at a time. A sentence's parts carry their own spaces."""

from dataclasses import dataclass

from checkpoints.content.diffs.comparison import Comparison, Difference
from checkpoints.content.diffs.diff import Change
from checkpoints.content.diffs.word_diff import diff_words
from checkpoints.content.display.page_pointers import More, follow
from checkpoints.content.display.phrases import (
    Part,
    count,
    gist,
    html_size,
    path_label,
    plain,
    raw_path,
)
from checkpoints.content.parsing.embedded_json import unfolding
from checkpoints.content.parsing.media import with_media_described
from checkpoints.content.parsing.values import Value

SHORT_TEXT = 60
"""Longer text is compared word by word."""

_PAGE = 40
_PAGE_BYTES = 30_000


@dataclass(frozen=True, slots=True)
class Sentence:
    name: str
    """Such as "Risk score"."""
    path: str
    """Such as `risk_score`."""
    parts: tuple[Part, ...]

    @property
    def text(self) -> str:
        return f"{self.name}: {''.join(part.text for part in self.parts)}"


@dataclass(frozen=True, slots=True)
class Words:
    sentences: tuple[Sentence, ...]
    total: int
    more: More | None


def in_words(comparison: Comparison, offset: int = 0) -> Words:
    sentences, spent = [], 0
    offset = max(offset, 0)
    for difference in comparison.differences[offset : offset + _PAGE]:
        with unfolding(comparison.unfolder):
            sentence = _sentence(comparison, difference)
        sentences.append(sentence)
        spent += html_size(sentence.text, sentence.path)
        if spent > _PAGE_BYTES:
            break
    total, end = len(comparison.differences), offset + len(sentences)
    more = More("", end, count(total - end, "more change")) if end < total else None
    return Words(tuple(sentences), total, more)


def _sentence(comparison: Comparison, difference: Difference) -> Sentence:
    change = difference.changes[0]
    if difference.is_list:
        parts = [Part(_items(comparison, difference))]
    elif change.op == "replace":
        parts = _replaced(change)
    elif change.op == "remove":
        parts = [Part("removed, was "), _value(change.before, "old")]
    elif _is_short(change.after):
        parts = [Part("set to "), _value(change.after, "new")]
    else:
        parts = [_value(change.after, "new")]
    return Sentence(path_label(difference.path), raw_path(difference.path), tuple(parts))


def _is_short(value: Value) -> bool:
    return not value or (not isinstance(value, dict | list) and len(plain(value)) <= SHORT_TEXT)


def _value(value: Value, side: str) -> Part:
    if _is_short(value):
        return Part(gist(value), "old" if side == "old" else "new")
    return Part(_quoted(value))


def _quoted(value: Value, limit: int = 120) -> str:
    return f"“{gist(value, limit)}”" if isinstance(value, str) else gist(value, limit)


def _replaced(change: Change) -> list[Part]:
    before, after = change.before, change.after
    if isinstance(before, str) and isinstance(after, str):
        if str.__eq__(before, after):
            return [Part("a hidden value changed, and still shows as "), _value(after, "new")]
        if before.split(maxsplit=1000) == after.split(maxsplit=1000):
            return [Part("only the spacing changed")]
        before, after = with_media_described(before), with_media_described(after)
        if before == after:
            return [Part(f"a file's data changed, and still shows as {_quoted(after)}")]
        if before and after and max(len(before), len(after)) > SHORT_TEXT:
            return [Part(_reworded(before, after))]
    old, new = _value(before, "old"), _value(after, "new")
    if old.text == new.text and type(before) is not type(after):
        return [old, Part(f" ({_kind(before)}) became "), new, Part(f" ({_kind(after)})")]
    return [old, Part(" became "), new]


def _kind(value: Value) -> str:
    kinds = {str: "text", bool: "yes or no", list: "a list", dict: "an object", type(None): "null"}
    return next((name for kind, name in kinds.items() if isinstance(value, kind)), "a number")


def _reworded(before: str, after: str) -> str:
    if after.startswith(before):
        return f"continued with {_quoted(after[len(before) :])}"
    found = diff_words(before, after)
    if sum(len(old) for old, new in found if old == new) * 3 < min(len(before), len(after)):
        return f"rewritten, now {_quoted(after)}"
    return f"reworded in {count(sum(old != new for old, new in found), 'place')}"


def _items(comparison: Comparison, difference: Difference) -> str:
    added = [change for change in difference.changes if change.op == "add"]
    removed = [change.before for change in difference.changes if change.op == "remove"]
    if added and removed:
        if len(added) == len(removed) == 1 and added[0].after == removed[0]:
            return f"1 moved, {_quoted(removed[0])}"
        return f"{len(added):,} added, {len(removed):,} removed"
    if removed:
        return f"{len(removed):,} removed{_examples(removed)}"
    now = follow(comparison.after, difference.path)[0]
    in_front = added[-1].path[-1] == len(added) - 1 and isinstance(now, list) and now[len(added) :]
    where = " at the front" if in_front else ""
    return f"{len(added):,} added{where}{_examples([change.after for change in added])}"


def _examples(items: list[Value]) -> str:
    if len(items) > 2:
        return ""
    examples = [_quoted(item, 120 // len(items)) for item in items]
    return ", " + ("; " if ", " in examples[0] else " and ").join(examples)
