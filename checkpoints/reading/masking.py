"""Card numbers, IBANs and secrets, hidden from people who may not reveal them.

- `mask(value)` and `mask_text(text)` mask one thing.
- `Masker(params, summary, ...)` masks several, so that a secret found in one is hidden in all.
- `PairMasker(before, after)` masks two states that are to be compared.
- `keep_masked(original, edited)` puts back what an editor saw masked and left alone.
- `find_secrets(value, ...)` and `secrets_in(raw)` give the secrets to hide wherever they repeat.
  Whatever masks takes them as `known`.
- `holds_card_data(data)` flags raw JSON.

`compare` and `document` mask by themselves, unless they are told to reveal.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from heapq import merge
from itertools import chain, filterfalse

from checkpoints.reading.cards import Span, card_spans, holds_card_data, iban_spans
from checkpoints.reading.credentials import (
    DOT,
    HIDDEN,
    is_secret_name,
    secret_spans,
    worth_searching,
)
from checkpoints.reading.edits import restore
from checkpoints.reading.embedded import unfold
from checkpoints.reading.lazy import LazyDict, LazyList
from checkpoints.reading.pretty import one_line_json
from checkpoints.reading.values import Number, Value, dump, load

__all__ = [
    "Masker",
    "PairMasker",
    "find_secrets",
    "holds_card_data",
    "keep_masked",
    "mask",
    "mask_text",
    "secrets_in",
]

_DEEPEST_UNFOLDING = 210
# A shorter secret, such as a PIN, is hidden elsewhere only as a whole value or a whole word.
_DISTINCTIVE = 6
_SHORT_WORD = re.compile(r"(?<!\w)(?<![0-9][.,:-])\w{3,5}+(?!\w|[.,:-][0-9])")
_FEW_SECRETS = 200


class _Masked(str):
    """Masked text that still differs from the same text masked from another original."""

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
        self.secrets: set[str] = set(known)
        self._shapes: dict[str, list[Span]] = {}
        self._unfolded: dict[str, Value] = {}
        self._texts: dict[str, str] = {}
        self._strings: dict[str, str] = {}
        self._keys: dict[str, str] = {}
        self._key_uses: Counter[str] = Counter()
        self._learn(list(documents))
        # Also as they are spelled inside JSON that is itself inside text.
        self._secrets = self.secrets | {dump(secret)[1:-1].decode() for secret in self.secrets}

    def mask(self, value: Value) -> Value:
        return self._mask(value, False, 0)

    def mask_text(self, text: str) -> str:
        return str(self.mask(text))

    def lazily(self, value: Value) -> Value:
        """As `mask`, for showing a part of something large: only what is read gets masked."""
        return self._lazily(value, False, 0)

    def _learn(self, level: list[Value]) -> None:
        """A level of nesting at a time, which leaves the loops over a million values to C."""
        depth = 0
        while level:
            objects = [value for value in level if isinstance(value, dict)]
            lists = [value for value in level if isinstance(value, list)]
            texts = [value for value in level if isinstance(value, str)]
            if names := set(filter(is_secret_name, set(chain.from_iterable(objects)))):
                for parent in filterfalse(names.isdisjoint, objects):
                    for key in names.intersection(parent):
                        if _names_a_secret(key, parent):
                            self._learn_secret(parent[key])
            for text in worth_searching(texts):
                self._learn_shapes(text)
            level = [*chain.from_iterable(map(dict.values, objects)), *chain.from_iterable(lists)]
            if depth < _DEEPEST_UNFOLDING:
                for text in [text for text in texts if "{" in text or "[" in text]:
                    if text not in self._unfolded and (inner := unfold(text)) is not text:
                        self._unfolded[text] = inner
                        level.append(inner)
            depth += 1

    def _learn_secret(self, value: Value) -> None:
        if isinstance(value, dict):
            for item in value.values():
                # Inside a secret object, a plain word ("type": "string") is hidden only there.
                if not (isinstance(item, str) and item.isalpha()):
                    self._learn_secret(item)
        elif isinstance(value, list):
            for item in value:
                self._learn_secret(item)
        elif isinstance(value, str | Number):
            text = str(value)
            self._remember(text)
            if text.lower().startswith(("bearer ", "basic ", "token ")):
                self._remember(text.partition(" ")[2])

    def _learn_shapes(self, text: str) -> None:
        if text not in self._shapes:
            self._shapes[text] = list(secret_spans(text))
            for start, end, _ in self._shapes[text]:
                # In prose and source code, a plain word after "password =" is rarely the password.
                if not text[start:end].replace("_", "").replace(".", "").isalpha():
                    self._remember(text[start:end])

    def _remember(self, secret: str) -> None:
        if len(secret.strip()) >= 3:
            self.secrets.add(secret)

    def _lazily(self, value: Value, secret: bool, depth: int) -> Value:
        if isinstance(value, dict):
            return LazyDict(
                value,
                {self._key(key): key for key in value},
                lambda key: self._lazily(
                    value[key], secret or _names_a_secret(key, value), depth + 1
                ),
            )
        if isinstance(value, list):
            return LazyList(value, lambda item: self._lazily(item, secret, depth + 1))
        return self._mask(value, secret, depth)

    def _mask(self, value: Value, secret: bool, depth: int) -> Value:
        if isinstance(value, dict):
            return {
                self._key(key): self._mask(item, secret or _names_a_secret(key, value), depth + 1)
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [self._mask(item, secret, depth + 1) for item in value]
        if value is None or isinstance(value, bool) or value == "":
            return value
        if secret:
            return self._standing_for(value, HIDDEN)
        if not isinstance(value, str):
            # An amount that happens to equal a CVV is still the amount being approved.
            digits = str(value)
            shown = self._text(digits) if len(digits) >= _DISTINCTIVE else digits
            return value if shown == digits else self._standing_for(value, shown)
        if value not in self._strings:
            self._strings[value] = self._string(value, depth)
        shown = self._strings[value]
        return self._standing_for(value, shown) if DOT in shown else value

    def _standing_for(self, original: Value, shown: str) -> str:
        return shown

    def _string(self, text: str, depth: int) -> str:
        inner = self._unfolded.get(text) or unfold(text)
        if isinstance(inner, dict | list) and depth < _DEEPEST_UNFOLDING:
            masked = self._mask(inner, False, depth + 1)
            if masked != inner:
                return one_line_json(masked)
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
            spans = [*(self._shapes[text] if text in self._shapes else secret_spans(text))]
            if self._secrets:
                spans += self._known_spans(text)
            if len(text) >= 13:
                spans += [*iban_spans(text), *card_spans(text)]
            self._texts[text] = _cover(text, spans) if spans else text
        return self._texts[text]

    @cached_property
    def _lengths_by_opening(self) -> dict[str, set[int]]:
        lengths: dict[str, set[int]] = {}
        for secret in self._secrets:
            if len(secret) >= _DISTINCTIVE:
                lengths.setdefault(secret[:_DISTINCTIVE], set()).add(len(secret))
        return lengths

    @cached_property
    def _short_secrets(self) -> list[str]:
        return [secret for secret in self._secrets if len(secret) < _DISTINCTIVE]

    def _known_spans(self, text: str) -> Iterator[Span]:
        if text in self._secrets:
            yield 0, len(text), HIDDEN
            return
        short = self._short_secrets
        if len(short) > _FEW_SECRETS or any(map(text.__contains__, short)):
            for word in _SHORT_WORD.finditer(text):
                if word[0] in self._secrets:
                    yield word.start(), word.end(), HIDDEN
        openings = self._lengths_by_opening
        # Looking up each position keeps the work linear, however many secrets there are.
        starts: Iterable[int] = range(len(text) - _DISTINCTIVE + 1)
        if len(openings) <= _FEW_SECRETS:
            starts = merge(*(_places_of(opening, text) for opening in openings if opening in text))
        covered, misses = 0, 0
        for start in starts:
            if start < covered:
                continue
            for length in openings.get(text[start : start + _DISTINCTIVE], ()):
                if text[start : start + length] in self._secrets:
                    covered = max(covered, start + length)
                    yield start, start + length, HIDDEN
                elif (misses := misses + 1 + length // 200) > 10_000 + 4 * len(text):
                    # Only text built to be slow gets here, and hiding it is the safe way out.
                    yield start, len(text), HIDDEN
                    return


class PairMasker(Masker):
    """Two hidden values that look alike still compare as different."""

    def _standing_for(self, original: Value, shown: str) -> str:
        masked = _Masked(shown)
        masked.origin = hash(original)
        return masked


def _names_a_secret(key: str, parent: dict[str, Value]) -> bool:
    if not is_secret_name(key):
        return False
    is_payment_record = isinstance(parent[key], dict) and key.lower().endswith("authorization")
    is_model_output = key == "token" and "logprob" in parent
    return not (is_payment_record or is_model_output)


def _places_of(opening: str, text: str) -> Iterator[int]:
    at = -1
    while (at := text.find(opening, at + 1)) >= 0:
        yield at


def _cover(text: str, spans: list[Span]) -> str:
    parts, done = [], 0
    for start, end, shown in sorted(spans, key=lambda span: (span[0], -span[1])):
        if start >= done:
            parts += [text[done:start], shown]
        elif end > done:
            parts[-1] = shown
        done = max(done, end)
    return "".join(parts) + text[done:]


def find_secrets(*values: Value) -> frozenset[str]:
    """The secrets in `values` that are to be hidden wherever else they repeat."""
    return frozenset(Masker(*values).secrets)


def secrets_in(raw: bytes) -> frozenset[str]:
    """As `find_secrets`, for JSON text that was checked on its way in."""
    return find_secrets(load(raw)) if raw else frozenset()


def mask(value: Value, *, known: Iterable[str] = ()) -> Value:
    return Masker(value, known=known).mask(value)


def mask_text(text: str, *, known: Iterable[str] = ()) -> str:
    return Masker(text, known=known).mask_text(text)


def keep_masked(original: Value, edited: Value, *, known: Iterable[str] = ()) -> Value:
    """`edited` began as `mask(original)`: whatever was left as shown gets its original back.

    Raises `ValueError`, naming the place, where it cannot be told what a mask stands for.
    """
    return restore(original, mask(original, known=known), edited, ())
