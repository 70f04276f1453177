"""Finding the secrets in JSON: under a name, beside one, or inside a text."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, chain, filterfalse, pairwise
from typing import NamedTuple

from checkpoints.content.masking import credentials
from checkpoints.content.masking.ordinary_words import is_words
from checkpoints.content.masking.scan_cache import CleanPieceCache, changed_pieces
from checkpoints.content.masking.secret_names import (
    SCHEME,
    Secrecy,
    is_secret,
    is_worth_remembering,
    secrecy_of,
)
from checkpoints.content.parsing.copies import Copy
from checkpoints.content.parsing.embedded_json import Unfolder
from checkpoints.content.parsing.values import Number, Value

DEEPEST_UNFOLDING = 210

Object = dict[str, Value]

_LONGEST_NAME = 80
_MOST_ARGUMENTS = 1000
_NOT_IN_A_WORD = re.compile(r"[\s\"'\\]")
_MOST_FIELDS_OF_A_PAIR = 12
_VALUE_FIELD = re.compile(r"(?i:values?|^val)$")
_NAME_FIELD = re.compile(r"(?i:name|key|header|field|label|variable|selector|^id|^type)$")
# Fields that are stored beside a secret, as in `credentials`, but are not secrets themselves.
_PUBLIC_FIELD = re.compile(
    r"(?i:user|name|login|mail|host|port|region|domain|path|ur[il]|type|scopes?|description|title"
    r"|expires|expiry|_at|_in|_id|^id)$|Id$"
)

_STRING = rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"'
_FIELD = re.compile(rb"(%s)(?:\s*+:\s*+(%s|[-0-9][-+.0-9eE]*+))?" % (_STRING, _STRING))
_clean_pieces = CleanPieceCache()


def find_secrets(*values: Value) -> frozenset[str]:
    """The secrets in `values` that are to be hidden wherever else they repeat."""
    return SecretSearch().secrets(values)


def secrets_in(raw: bytes) -> frozenset[str]:
    """As `find_secrets`, for JSON text that was checked on its way in.

    Cheap enough for every save: it parses the whole only to find a secret beside its name, or
    inside a list or an object that has a secret's name.
    """
    return scan_json(raw).secrets


class Scan(NamedTuple):
    secrets: frozenset[str]
    is_local: bool
    """Whether no name in it makes a secret of anything but its own single value."""


def scan_json(raw: bytes, copies: Sequence[Copy] = ()) -> Scan:
    """May leave out the secrets in `copies`, which must be from JSON whose scan `is_local`."""
    search = SecretSearch()
    secrets: set[str] = set()
    names: set[str] = set()
    changed = changed_pieces(raw, copies)
    for piece in chain.from_iterable(map(_clean_pieces.pieces_to_scan, changed)):
        if not credentials.has_hint(piece.lower().decode("latin-1")):
            _clean_pieces.add(piece)
            continue
        fields = _fields_of(piece)
        suspects = credentials.worth_searching({each for field in fields for each in field if each})
        found, named = search.secrets(suspects), set(filter(_introduces_a_secret, suspects))
        if not found and not named and suspects.isdisjoint(search.unfold.too_large):
            _clean_pieces.add(piece)
        secrets |= found
        for name, value in fields if named else ():
            if value in named:
                names.add(value)
            # Whether a `token` is a secret depends on the fields beside it.
            if name in named and (value is None or (name == "token" and b"logprob" in raw)):
                names.add(name)
            elif name in named:
                secrets.update(_secrets_under(value, secrecy_of(name)))
    level = [json.loads(raw, parse_int=str, parse_float=str)] if names else []
    while level:
        objects, lists = _containers(level)
        secrets.update(_named_secrets(objects, lists, names))
        level = _inside(objects, lists)
    return Scan(frozenset(filter(is_worth_remembering, secrets)), is_local=not names)


def _fields_of(piece: bytes) -> list[tuple[str, str | None]]:
    """Each key with its value as text, if that is a single one. Any other string with None."""
    pairs = (b"[%s,%s]" % (text, value or b"null") for text, value in {*_FIELD.findall(piece)})
    fields: list[tuple[str, str | None]] = json.loads(
        b"[%s]" % b",".join(pairs), parse_int=str, parse_float=str
    )
    return fields


class SecretSearch:
    """Finds secrets, and caches its results for the `Masker` that then masks the same texts."""

    def __init__(self) -> None:
        self.unfold = Unfolder()
        self._found: dict[str, list[credentials.Found]] = {}

    def is_suspect(self, text: str) -> bool:
        return credentials.has_hint(credentials.lower(text))

    def in_text(self, text: str) -> list[credentials.Found]:
        if text not in self._found:
            if not self.is_suspect(text):
                return []
            self._found[text] = list(credentials.secrets_in_text(text))
        return self._found[text]

    def secrets(self, values: Iterable[Value]) -> frozenset[str]:
        """Goes through one level of nesting at a time, so that the long loops run in C."""
        secrets: set[str] = set()
        # Each value gets its own list, so that none is read as the name of the next one.
        level: list[Value] = [[value] for value in values]
        depth, seen = 0, set[str]()
        while level:
            objects, lists = _containers(level)
            level = _inside(objects, lists)
            texts = {value for value in level if isinstance(value, str)}
            suspects = credentials.worth_searching(texts.union(chain.from_iterable(objects)))
            if names := set(filter(_introduces_a_secret, suspects)):
                secrets.update(_named_secrets(objects, lists, names))
            # The smallest first, so that one huge string does not leave all the others folded.
            for text in sorted(suspects - seen, key=lambda text: (len(text), text)):
                if depth < DEEPEST_UNFOLDING and (inner := self.unfold(text)) is not text:
                    level.append(inner)
                    continue
                for start, end, certain in self.in_text(text):
                    if certain:
                        secrets.update(_with_and_without_scheme(text[start:end]))
            seen |= suspects
            depth += 1
        return frozenset(filter(is_worth_remembering, secrets))


def secrecy_of_field(key: str, parent: dict[str, Value]) -> Secrecy:
    """A field's secrecy, from its key or, in `{"name": ..., "value": ...}`, from the name."""
    secrecy = secrecy_of(key)
    if secrecy:
        is_payment_record = isinstance(parent[key], dict) and _is_authorization(key)
        is_model_output = key == "token" and "logprob" in parent
        return Secrecy.NONE if is_payment_record or is_model_output else secrecy
    if len(parent) <= _MOST_FIELDS_OF_A_PAIR and _holds_a_value(key[-_LONGEST_NAME:]):
        for other, name in parent.items():
            if isinstance(name, str) and _NAME_FIELD.search(other[-_LONGEST_NAME:]):
                secrecy = max(secrecy, secrecy_of(name))
    return secrecy


def secret_items(items: list[Value]) -> set[int]:
    """The positions of the secrets in a pair, a flat list of headers or a command's arguments."""
    # Real lists of this kind are short, and a page must not have to read a long list.
    if not 2 <= len(items) <= _MOST_ARGUMENTS or str not in map(type, items):
        return set()
    texts = [str(item) if isinstance(item, str | Number) else "" for item in items]
    found = {
        at
        for at, (name, item) in enumerate(pairwise(texts), 1)
        if item and credentials.follows_as_secret(name, item, in_a_pair=len(items) == 2)
    }
    return found.union(at for at, _ in _after_short_options(texts))


def _after_short_options(arguments: list[str]) -> Iterator[tuple[int, str]]:
    """Each secret with its position. What `-p` means depends on the program before it."""
    if any(argument.startswith(credentials.SHORT_OPTIONS) for argument in arguments):
        ends = list(accumulate(len(argument) + 1 for argument in arguments))
        words = (_NOT_IN_A_WORD.sub("_", argument) for argument in arguments)
        line = " ".join(arguments)
        for start, end, _ in credentials.short_options(" ".join(words)):
            yield bisect_right(ends, start), line[start:end]


def _is_authorization(key: str) -> bool:
    return key.lower().endswith(("auth", "authorization", "authorisation"))


@lru_cache(maxsize=4096)
def _holds_a_value(key: str) -> bool:
    return bool(_VALUE_FIELD.search(key))


def _introduces_a_secret(text: str) -> bool:
    return len(text) <= _LONGEST_NAME and (
        bool(secrecy_of(text)) or text.startswith(credentials.SHORT_OPTIONS)
    )


def _containers(level: list[Value]) -> tuple[list[Object], list[list[Value]]]:
    return (
        [value for value in level if isinstance(value, dict)],
        [value for value in level if isinstance(value, list)],
    )


def _inside(objects: list[Object], lists: list[list[Value]]) -> list[Value]:
    return [*chain.from_iterable(map(dict.values, objects)), *chain.from_iterable(lists)]


def _named_secrets(
    objects: list[Object], lists: list[list[Value]], names: set[str]
) -> Iterator[str]:
    """The secrets that one of `names` introduces, as a key or as a neighbour."""
    keys = set(chain.from_iterable(objects))
    keys = (keys & names) | {key for key in keys if _holds_a_value(key[-_LONGEST_NAME:])}
    for parent in filterfalse(keys.isdisjoint, objects):
        for key in keys.intersection(parent):
            if secrecy := secrecy_of_field(key, parent):
                yield from _secrets_under(parent[key], secrecy)
    for items in lists:
        if len(items) <= _MOST_ARGUMENTS and any(
            isinstance(item, str) and item in names for item in items
        ):
            texts = [str(item) if isinstance(item, str | Number) else "" for item in items]
            yield from (secret for _, secret in _after_short_options(texts))
            for at in secret_items(items):
                yield from _with_and_without_scheme(texts[at])


def _secrets_under(value: Value, secrecy: Secrecy) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            # Inside a secret object, a plain word ("type": "string") is hidden only there.
            is_plain = isinstance(item, str) and is_words(item)
            # A field whose own key names a secret is found through that key instead.
            if not (is_plain or secrecy_of(key) >= secrecy or _PUBLIC_FIELD.search(key[-20:])):
                yield from _secrets_under(item, secrecy)
    elif isinstance(value, list):
        for item in value:
            yield from _secrets_under(item, secrecy)
    elif isinstance(value, str | Number) and is_secret(str(value), secrecy):
        yield from _with_and_without_scheme(str(value))


def _with_and_without_scheme(secret: str) -> Iterator[str]:
    yield secret
    if scheme := SCHEME.match(secret):
        yield secret[scheme.end() :]
