"""Card numbers, IBANs and secrets, hidden from people who may not reveal them.

- `mask(value)` and `mask_text(text)` mask one thing.
- `Masker(params, summary, ...)` masks several, so that a secret found in one is hidden in all.
- `PairMasker(before, after)` masks two states that are to be compared.
- `restore_masked_values(original, edited)` puts back what an editor saw masked and left alone.
- `hidden_parameters(params, masker)` says what a reviewer would approve without seeing.

Each takes further secrets as `known`, such as those that `secret_search` finds.
`compare` and `document` mask by themselves, unless they are told to reveal.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from heapq import merge

from checkpoints.content.display.page_pointers import Path
from checkpoints.content.display.pretty import one_line_json
from checkpoints.content.masking import secret_search
from checkpoints.content.masking.cards import Span, card_spans, iban_spans
from checkpoints.content.masking.credentials import DOT, HIDDEN
from checkpoints.content.masking.lazy import LazyDict, LazyList
from checkpoints.content.masking.masked_edits import restore
from checkpoints.content.masking.ordinary_words import is_words
from checkpoints.content.masking.secret_names import (
    SHORTEST_DISTINCTIVE,
    Secrecy,
    is_distinctive,
    is_secret,
)
from checkpoints.content.parsing import pointers
from checkpoints.content.parsing.values import Number, Value, dump

_NUMBER_BEFORE = re.compile(r"(?<=[0-9$€£])|(?<=[0-9]\.)")
_NUMBER_AFTER = re.compile(r"[0-9]|\.[0-9]")
_CALLED_A_CODE = re.compile(
    r"(?:[Cc]ode|[Tt]yped|[Kk]eyed in)(?: is| was|:)? [\"'“]?([0-9]{3,8}+)(?!\w|[.,:-][0-9])"
)
_FEW_SECRETS = 200

TOO_MANY = "\0 more secrets than are known"
"""When this marker is in `known`, every word that could be a secret is masked."""
_POSSIBLE_SECRET = re.compile(r"[^\s\"'\\]{6,}+")
_AMOUNT_OR_DATE = re.compile(r"[$€£+-]?[0-9]++(?:[.,:/TZ+-][0-9]*+)++")


class _Masked(str):
    """Masked text that is equal to other masked text only if their originals were equal."""

    origin: int

    def __eq__(self, other: object) -> bool:
        return str.__eq__(self, other) is True and (
            not isinstance(other, _Masked) or self.origin == other.origin
        )

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__


class Masker:
    """Learns the secrets in `documents`, then hides them, and the `known`, wherever they are."""

    def __init__(self, *documents: Value, known: Iterable[str] = ()) -> None:
        self._search = secret_search.SecretSearch()
        self.secrets = self._search.secrets(documents).union(known)
        # Each secret is also looked for in its JSON-escaped spelling.
        distinctive = set(filter(is_distinctive, self.secrets))
        self._spellings = distinctive | {dump(secret)[1:-1].decode() for secret in distinctive}
        self._codes = self.secrets - distinctive
        self._texts: dict[str, str] = {}
        self._strings: dict[str, str] = {}
        self._keys: dict[str, str] = {}
        self._key_uses: Counter[str] = Counter()

    def mask(self, value: Value) -> Value:
        return self._mask(value, Secrecy.NONE, 0)

    def mask_text(self, text: str) -> str:
        return str(self.mask(text))

    def lazily(self, value: Value) -> Value:
        """As `mask`, for showing a part of something large: only what is read gets masked."""
        return self._lazily(value, Secrecy.NONE, 0)

    def fully_masked_paths(self, value: Value, path: Path = ()) -> Iterator[Path]:
        """The paths of values that are wholly masked although no key names them as secrets."""
        if isinstance(value, dict):
            for key, item in value.items():
                name = self._key(key)
                if _is_unreadable(self._text(key)):
                    yield (*path, name)
                elif not (secrecy := secret_search.secrecy_of_field(key, value)) or (
                    isinstance(item, str | Number) and not is_secret(str(item), secrecy)
                ):
                    yield from self.fully_masked_paths(item, (*path, name))
        elif isinstance(value, list):
            named = secret_search.secret_items(value)
            for at, item in enumerate(value):
                if at not in named:
                    yield from self.fully_masked_paths(item, (*path, at))
        elif (inner := self._search.unfold(value)) is not value and len(
            path
        ) < secret_search.DEEPEST_UNFOLDING:
            yield from self.fully_masked_paths(inner, path)
        elif isinstance(shown := self.mask(value), str) and _is_unreadable(shown):
            yield path

    def _lazily(self, value: Value, secrecy: Secrecy, depth: int) -> Value:
        if isinstance(value, dict):
            return LazyDict(
                value,
                {self._key(key): key for key in value},
                lambda key: self._lazily(
                    value[key], max(secrecy, secret_search.secrecy_of_field(key, value)), depth + 1
                ),
            )
        if isinstance(value, list):
            items = secret_search.secret_items(value)
            return LazyList(
                value,
                lambda at: self._lazily(
                    value[at], Secrecy.ALL if at in items else secrecy, depth + 1
                ),
            )
        return self._mask(value, secrecy, depth)

    def _mask(self, value: Value, secrecy: Secrecy, depth: int) -> Value:
        if isinstance(value, dict):
            return {
                self._key(key): self._mask(
                    item, max(secrecy, secret_search.secrecy_of_field(key, value)), depth + 1
                )
                for key, item in value.items()
            }
        if isinstance(value, list):
            items = secret_search.secret_items(value)
            return [
                self._mask(item, Secrecy.ALL if at in items else secrecy, depth + 1)
                for at, item in enumerate(value)
            ]
        if value is None or isinstance(value, bool) or value == "":
            return value
        if secrecy and is_secret(str(value), secrecy):
            return self._replacement(value, HIDDEN)
        if not isinstance(value, str):
            digits = str(value)
            shown = self._text(digits) if len(digits) >= SHORTEST_DISTINCTIVE else digits
            return value if shown == digits else self._replacement(value, shown)
        if value not in self._strings:
            self._strings[value] = self._string(value, depth)
        shown = self._strings[value]
        return self._replacement(value, shown) if DOT in shown else value

    def _replacement(self, original: Value, shown: str) -> str:
        return shown

    def _string(self, text: str, depth: int) -> str:
        inner = self._search.unfold(text)
        if text in self._search.unfold.too_large and self._search.is_suspect(text):
            # Without its structure, there is no telling which of its values are secrets.
            return HIDDEN
        if isinstance(inner, dict | list) and depth < secret_search.DEEPEST_UNFOLDING:
            masked = self._mask(inner, Secrecy.NONE, depth + 1)
            if masked != inner:
                return one_line_json(masked)
            # The text as a whole may be a secret, as a key in JSON's form is.
            return _replace_spans(text, list(self._known_spans(text)))
        return self._text(text)

    def _key(self, key: str) -> str:
        """One name for a key in every document, numbered if another key is masked the same."""
        if key not in self._keys:
            base = shown = self._text(key)
            if DOT in base:
                while self._key_uses[shown]:
                    self._key_uses[base] += 1
                    shown = f"{base} ({self._key_uses[base]})"
                self._key_uses[shown] = 1
            self._keys[key] = shown
        return self._keys[key]

    def _text(self, text: str) -> str:
        if text not in self._texts:
            spans = [(start, end, HIDDEN) for start, end, _ in self._search.in_text(text)]
            if self._spellings:
                spans += self._known_spans(text)
            if self._codes:
                called_codes = _CALLED_A_CODE.finditer(text)
                spans += [
                    (*each.span(1), HIDDEN) for each in called_codes if each[1] in self._codes
                ]
            if TOO_MANY in self.secrets:
                spans += _possible_secrets(text)
            if len(text) >= 13:
                spans += [*iban_spans(text), *card_spans(text)]
            self._texts[text] = _replace_spans(text, spans) if spans else text
        return self._texts[text]

    @cached_property
    def _lengths_by_opening(self) -> dict[str, set[int]]:
        lengths: dict[str, set[int]] = {}
        for secret in self._spellings:
            lengths.setdefault(secret[:SHORTEST_DISTINCTIVE], set()).add(len(secret))
        return lengths

    def _known_spans(self, text: str) -> Iterator[Span]:
        openings = self._lengths_by_opening
        # Looking up each position keeps the work linear, however many secrets there are.
        starts: Iterable[int] = range(len(text) - SHORTEST_DISTINCTIVE + 1)
        if len(openings) <= _FEW_SECRETS:
            starts = merge(*(_places_of(opening, text) for opening in openings if opening in text))
        covered, misses = 0, 0
        for start in starts:
            if start < covered:
                continue
            for length in openings.get(text[start : start + SHORTEST_DISTINCTIVE], ()):
                if text[start : start + length] in self._spellings:
                    if not _is_in_a_number(text, start, start + length):
                        covered = max(covered, start + length)
                        yield start, start + length, HIDDEN
                elif (misses := misses + 1 + length // 200) > 10_000 + 4 * len(text):
                    # Only text built to be slow gets here, and hiding it is the safe way out.
                    yield start, len(text), HIDDEN
                    return


class PairMasker(Masker):
    """Two hidden values that look alike still compare as different."""

    def _replacement(self, original: Value, shown: str) -> str:
        masked = _Masked(shown)
        masked.origin = hash(original)
        return masked


def _is_unreadable(shown: str) -> bool:
    """Whether too little shows to be of use. A card's last four digits are enough."""
    return HIDDEN in shown and sum(map(str.isalnum, shown)) < 4


def _possible_secrets(text: str) -> Iterator[Span]:
    for found in _POSSIBLE_SECRET.finditer(text):
        word = found[0].strip("()[]{}.,;:!?")
        if is_distinctive(word) and not is_words(word) and not _AMOUNT_OR_DATE.fullmatch(word):
            yield *found.span(), HIDDEN


def _is_in_a_number(text: str, start: int, end: int) -> bool:
    """Digits that only happen to be those of a code: a part of an amount or of a longer number."""
    return text[start:end].isdigit() and bool(
        _NUMBER_BEFORE.match(text, start) or _NUMBER_AFTER.match(text, end)
    )


def _places_of(opening: str, text: str) -> Iterator[int]:
    at = -1
    while (at := text.find(opening, at + 1)) >= 0:
        yield at


def _replace_spans(text: str, spans: list[Span]) -> str:
    parts, done = [], 0
    for start, end, shown in sorted(spans, key=lambda span: (span[0], -span[1])):
        if start >= done:
            parts += [text[done:start], shown]
        elif end > done:
            parts[-1] = shown
        done = max(done, end)
    return "".join(parts) + text[done:]


def mask(value: Value, *, known: Iterable[str] = ()) -> Value:
    return Masker(value, known=known).mask(value)


def mask_text(text: str, *, known: Iterable[str] = ()) -> str:
    return Masker(text, known=known).mask_text(text)


def hidden_parameters(params: Value, masker: Masker) -> list[str]:
    """Pointers, masked, to what `masker` hides wholly though it is not named as a secret."""
    return list(map(pointers.join, masker.fully_masked_paths(params)))


def restore_masked_values(original: Value, edited: Value, *, known: Iterable[str] = ()) -> Value:
    """`edited` began as `mask(original)`: whatever was left as shown gets its original back.

    Raises `ValueError`, naming the place, where it cannot be told what a mask stands for.
    """
    return restore(original, mask(original, known=known), edited, ())
