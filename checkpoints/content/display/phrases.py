"""Short readable text for a key, a path or a value, with invisible characters marked."""

import html
import re
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from checkpoints.content.conversations.messages import Message
from checkpoints.content.conversations.reading import read_message
from checkpoints.content.display.page_pointers import Path
from checkpoints.content.display.visible_text import visible
from checkpoints.content.parsing.embedded_json import unfold, unfolding
from checkpoints.content.parsing.media import with_media_described
from checkpoints.content.parsing.values import Value

_IDENTIFIER = re.compile(r"[A-Za-z][a-z]*(?>(?:[_-]?[A-Za-z][a-z]*+[0-9]?)*)")
_WORD_BREAK = re.compile(r"[_-]|(?<=[a-z])(?=[A-Z])")
_INITIALS = {
    "api",
    "cvv",
    "dob",
    "eur",
    "gbp",
    "iban",
    "id",
    "ip",
    "llm",
    "pin",
    "sms",
    "url",
    "usd",
}
_SELF_EVIDENT = ("id", "name", "title", "label")
_LONGEST_NAME = 60
_ERROR_LABEL = re.compile(r"^(?:(?:error|failed): *)+", re.IGNORECASE)
_INSIDE_A_NUMBER = re.compile(r"(?<=[0-9])[.,]?[0-9]|(?:(?<=[0-9][.,])|(?<= -))[0-9]")


@dataclass(frozen=True, slots=True)
class Part:
    """A part of a text. The styles `old` and `new` mark values or words to highlight."""

    text: str
    style: Literal["plain", "old", "new", "gap"] = "plain"


def cut(text: str, limit: int) -> str:
    """The visible start of `text`, with "…" if there is more. A number is never cut in two."""
    shown = visible(text[: limit + 2])
    if len(shown) <= limit:
        return shown
    kept = shown[:limit]
    if _INSIDE_A_NUMBER.match(shown, limit):
        kept = kept.rstrip("0123456789.,").removesuffix("-")
    return kept.rstrip() + "…"


def html_size(*texts: str) -> int:
    """The bytes that these take in a page."""
    return sum(len(html.escape(text).encode()) for text in texts)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def humanise(key: str | int) -> str:
    """`risk_score` and `riskScore` read "Risk score". Ids and phrases stay as they are."""
    words = _words(key)
    return words[:1].upper() + words[1:] if isinstance(key, int) or _is_name(key) else words


def _is_name(key: str) -> bool:
    return len(key) <= _LONGEST_NAME and _IDENTIFIER.fullmatch(key) is not None


def _words(key: str | int) -> str:
    if isinstance(key, int):
        return f"item {key + 1:,}"
    if not _is_name(key):
        return cut(key, _LONGEST_NAME) if key.strip() else "(no name)"
    return " ".join(
        word.upper() if word.lower() in _INITIALS or (word.isupper() and word[1:]) else word.lower()
        for word in _WORD_BREAK.split(key)
    )


def path_label(path: Path) -> str:
    """A readable name for the path. A key that is a phrase is shown without its parent."""
    if not path:
        return "The whole state"
    if len(path) > 1 and isinstance(path[1], str) and " " in path[1] and "•" not in path[1]:
        path = path[1:]
    rest = [_words(key) for key in path[1:][-3:]]
    return " › ".join([humanise(path[0]), *["…"] * (len(path) > 4), *rest])


def parameter_label(path: Path) -> str:
    """Such as "Flights 2"."""
    parts = (f" {key + 1:,}" if isinstance(key, int) else f" › {humanise(key)}" for key in path)
    return "".join(parts).lstrip(" ›") or "Value"


def raw_path(path: Path) -> str:
    """Such as `transactions[3].amount`."""
    parts = (f"[{key}]" if isinstance(key, int) else f".{key[:200]}" for key in path)
    return cut("".join(parts).removeprefix("."), 160)


def plain(value: Value) -> str:
    """A single value in full: text and digits as saved, and words for the rest."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if value is None:
        return "none"
    return str(value) if value else "empty"


@unfolding()
def gist(value: Value, limit: int = 120) -> str:
    """Any value on one line, such as "score 0.91, 3 matched, rule set 42"."""
    return cut(_gist(value, limit, 3), limit)


def error_gist(error: Value, limit: int = 120) -> str:
    """For after a word such as "Failed:", where a tool's own "Error:" would say it twice."""
    line = gist(error, limit)
    return _ERROR_LABEL.sub("", line) or line


def _gist(value: Value, limit: int, levels: int) -> str:
    value = unfold(value)
    if not value or not isinstance(value, dict | list):
        text = with_media_described(plain(value))
        return " ".join(text[: 2 * limit].split()) + "…" * (len(text) > 2 * limit)
    if levels == 0:
        return count(len(value), "field" if isinstance(value, dict) else "item")
    if messages := _certain_messages(value):
        return "; ".join(_message_gist(message, limit, levels - 1) for message in messages[-3:])
    if isinstance(value, dict):
        phrases = (_field_gist(key, item, limit, levels - 1) for key, item in value.items())
    elif isinstance(value[0], dict | list):
        noun = "message" if _certain_messages(value[0]) else "item"
        if isinstance(value[0], list) or not value[0] or levels == 1:
            return count(len(value), noun)
        lead = ": " if len(value) == 1 else ", the first: "
        return count(len(value), noun) + lead + _gist(value[0], limit, levels - 1)
    else:
        phrases = (_gist(item, limit, levels - 1) for item in value)
    line = next(phrases)
    while len(line) <= limit and (phrase := next(phrases, None)) is not None:
        line += ", " + phrase
    return line


def _field_gist(key: str, item: Value, limit: int, levels: int) -> str:
    name = _words(key)
    if isinstance(item, list):
        if item and len(item) <= 3 and all(isinstance(one, str) and len(one) < 25 for one in item):
            return f"{name} {' and '.join(map(str, item))}"
        if len(item) == 1 and name.endswith("s"):
            return f"{name} ({_gist(item[0], limit // 2, levels)})"
        return f"{len(item):,} {name}"
    inner = _gist(item, limit, levels)
    if isinstance(unfold(item), dict | list):
        return f"{name} ({inner})"
    if isinstance(item, str) and " " in inner and not inner.startswith("•"):
        inner = f"“{inner}”"
    return inner if key in _SELF_EVIDENT and isinstance(item, str) else f"{name} {inner}"


def _certain_messages(value: Value) -> list[Message]:
    messages = read_message(value)
    return messages if any(not message.is_doubtful for message in messages) else []


def _message_gist(message: Message, limit: int, levels: int) -> str:
    if message.role == "tool" and message.results:
        result = message.results[0]
        answer = _gist(result.content.value, limit, levels)
        return f"{result.name[:limit] or 'a tool'} returned {answer}"
    deeds = [f"called {call.name[:limit]}" for call in islice(message.calls, 5)]
    if piece := min(message.content, key=lambda each: each.is_reasoning, default=None):
        verb = "reasoned" if piece.is_reasoning else "said"
        deeds.append(f"{verb} “{_gist(piece.value, limit, levels)}”")
    deeds += [f"sent {attachment[:limit]}" for attachment in message.attachments[:2]]
    return f"{message.role} {' and '.join(deeds) or 'said nothing'}"
