"""A title that tells an action from others of its name, such as "Cancel order: W-1042"."""

from checkpoints.content.display.phrases import humanise
from checkpoints.content.display.visible_text import visible
from checkpoints.content.grounds.parameters import (
    Kind,
    Parameter,
    amount_of,
    parameters_of,
    subject_of,
    words_of,
)
from checkpoints.content.grounds.spellings import Spellings
from checkpoints.content.masking.credentials import DOT
from checkpoints.content.parsing.values import Value

_LONGEST_PART = 60


def title_from(name: str, params: Value) -> str:
    """The name, what the action is about, and its amount. Both arguments are masked already."""
    parameters = [each for each in parameters_of(name, params) if _is_readable(each)]
    amounts = [each for each in parameters if each.kind == Kind.AMOUNT]
    words = [each for each in parameters if each.kind not in (Kind.AMOUNT, Kind.ORDINARY)]
    words = [each for each in words if not (amounts and "currency" in words_of(each.name))]
    about = subject_of(name, parameters) or next(iter(words), None)
    parts = [shorten(str(about.value), _LONGEST_PART)] if about else []
    # One of several amounts would pass for the total.
    outermost = [each for each in amounts if len(each.path) <= 1] or amounts
    if len(outermost) == 1:
        parts.append(_with_currency(outermost[0], parameters))
    return ": ".join(filter(None, [humanise(name), visible(", ".join(parts))]))


def is_outdated(summary: str, name: str, claimed: Value, edited: Value) -> bool:
    """Whether the agent's summary may state a value that a reviewer has edited away."""
    now = {each.path: each.value for each in parameters_of(name, edited)}
    gone = [each for each in parameters_of(name, claimed) if now.get(each.path) != each.value]
    # An amount can be rounded or written in other units, so any figure may be the old one.
    has_figures = any(word.strip("$€£¥(+-")[:1].isdigit() for word in summary.split())
    return any(
        (has_figures and amount_of(each.name, each.value) is not None)
        or Spellings.of(each).is_in(summary)
        for each in gone
    )


def shorten(text: str, limit: int) -> str:
    """On one line, and cut between words, so never inside a number."""
    words = text[: 4 * limit].split()
    line = " ".join(words)
    if len(line) <= limit and len(text) <= 4 * limit:
        return line
    kept = line[:limit]
    if line[limit : limit + 1] != " " and " " in kept:
        kept = kept.rpartition(" ")[0]
    # What is left may end in the first groups of "1 840 000", or inside one long word.
    if line[len(kept) :].lstrip(" ,.")[:1].isdigit():
        kept = kept.rstrip("0123456789,. ")
    return kept + "…"


def _is_readable(parameter: Parameter) -> bool:
    text = str(parameter.value)
    return DOT not in text or any(map(str.isalnum, text))


def _with_currency(amount: Parameter, parameters: list[Parameter]) -> str:
    number = amount_of(amount.name, amount.value)
    in_cents = number != amount_of("", amount.value)
    text = f"{number:.2f}" if in_cents else str(amount.value)
    for each in parameters:
        is_beside = each.path[:-1] == amount.path[:-1] and each.kind == Kind.WORD
        if is_beside and "currency" in words_of(each.name):
            return f"{text} {shorten(str(each.value), 10)}"
    return text
