"""Bloom filters of words, pairs and triples, which tell whether a text may hold a term.

A filter is a row of stripes. All the bits of one token are in one stripe, so a search reads only a
few stripes of each filter. A filter is never added to: it is made anew, at the size that it needs.
"""

import hashlib
import struct
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, islice, pairwise

from checkpoints.content.search.matching import Term
from checkpoints.content.search.passages import Passage, Speaker
from checkpoints.content.search.words import BREAK, words_and_breaks

STRIPE_BYTES = 64

_STRIPE_BITS = STRIPE_BYTES * 8
# By the number of its words, how many bits a token sets. Each halves the false candidates.
_BITS = {1: 16, 2: 14, 3: 10}
# Every chat has a system prompt and few searches ask for it, so its filter is a smaller one.
_BITS_IN_A_PROMPT = {1: 8, 2: 8}
_ROOM_FOR_EACH_BIT = 1.5
# In a speaker's place, this marks the beginning of a word in a reference.
_BEGINNING = len(Speaker)
_LONGEST_WORD = 32
_TOKENS_AT_ONCE = 100_000
_WORDS_AT_ONCE = 1000
_MOST_TOKENS_OF_A_TERM = 6
_HASH = struct.Struct(">I16H")

Words = tuple[str, ...]
# By speaker and number of words, the tokens with spaces between their words.
_Tokens = dict[tuple[int, int], set[str]]


@dataclass(frozen=True)
class Probe:
    """The bits of a token, in the stripe with this number, modulo the filter's size."""

    stripe: int
    bits: tuple[int, ...]


def build(passages: Sequence[Passage], key: bytes, *, of_prompt: bool) -> bytearray:
    """Very many tokens are counted first and then made again, so that they need little memory."""
    counts = _BITS_IN_A_PROMPT if of_prompt else _BITS
    wanted, batches, tokens = 0, 0, _Tokens()
    for tokens in _tokens(passages, len(counts)):
        wanted += sum(counts[length] * len(texts) for (_, length), texts in tokens.items())
        batches += 1
    stripes = [0] * _rounded_up(int(wanted * _ROOM_FOR_EACH_BIT) // _STRIPE_BITS + 1)
    for each in [tokens] if batches == 1 else _tokens(passages, len(counts)):
        for (speaker, length), texts in each.items():
            _set_bits(stripes, key, speaker, texts, counts[length])
    return bytearray().join(each.to_bytes(STRIPE_BYTES, "little") for each in stripes)


def _set_bits(stripes: list[int], key: bytes, speaker: int, texts: set[str], count: int) -> None:
    """Sets the bits that `_probe` tests. Most of indexing is this loop, so it does little else."""
    keyed, masks, size = _hasher(key), _masks(speaker), len(stripes)
    unpack = struct.Struct(f">I{count}H").unpack_from
    for text in texts:
        hasher = keyed.copy()
        hasher.update(text.encode())
        stripe, *numbers = unpack(hasher.digest())
        at = (stripe >> 1) % size
        bits = stripes[at]
        for number in numbers:
            bits |= masks[number]
        stripes[at] = bits


@cache
def _masks(speaker: int) -> list[int]:
    """For each number that a hash can hold, a stripe with just its bit set."""
    single = [1 << bit for bit in range(_STRIPE_BITS)]
    return [single[_bit(number, speaker)] for number in range(1 << 16)]


def probes_for(term: Term, speakers: Iterable[Speaker], key: bytes) -> list[list[Probe]]:
    """For each speaker, the probes that all succeed where that speaker said the term."""
    of_prompt = Speaker.SYSTEM in (marks := [*map(int, speakers)])
    counts = _BITS_IN_A_PROMPT if of_prompt else _BITS
    words = tuple(word[:_LONGEST_WORD] for word in term.words)
    pairs: list[Words] = [*pairwise(words)] or [words]
    triples = [words[at : at + 3] for at in range(len(words) - 2)]
    chosen = [*dict.fromkeys(pairs if of_prompt else [pairs[0], *triples, pairs[-1]])]
    chosen = chosen[:: -(-len(chosen) // _MOST_TOKENS_OF_A_TERM)]
    if term.is_partial and Speaker.NOBODY in marks:
        marks.append(_BEGINNING)
    return [[_probe(key, mark, each, counts) for each in chosen] for mark in marks]


def _probe(key: bytes, speaker: int, words: Words, counts: dict[int, int]) -> Probe:
    """The stripe is the same for every speaker, so a search for anyone's words reads no more."""
    hasher = _hasher(key)
    hasher.update(" ".join(words).encode())
    stripe, *numbers = _HASH.unpack(hasher.digest())
    return Probe(stripe >> 1, tuple(_bit(each, speaker) for each in numbers[: counts[len(words)]]))


def _hasher(key: bytes) -> hashlib.blake2b:
    return hashlib.blake2b(key=key, digest_size=_HASH.size)


def _bit(number: int, speaker: int) -> int:
    """Nine bits of the number give a position, and the others how far each speaker's is from it."""
    return (number + speaker * (number >> 8 | 1)) % _STRIPE_BITS


def _tokens(passages: Sequence[Passage], longest: int) -> Iterator[_Tokens]:
    """One batch with each token once, unless there are very many."""
    found = _Tokens()
    for passage in passages:
        speaker, is_reference = int(passage.speaker), passage.is_reference
        for words in _stretches(passage.text, overlap=longest - 1):
            for length in range(1, longest + 1):
                texts = zip(*(words[at:] for at in range(length)), strict=False)
                whole = {text for text in map(" ".join, texts) if BREAK not in text}
                found.setdefault((speaker, length), set()).update(whole)
                if is_reference:
                    beginnings = chain.from_iterable(map(_beginnings, whole))
                    found.setdefault((_BEGINNING, length), set()).update(beginnings)
            if sum(map(len, found.values())) > _TOKENS_AT_ONCE:
                yield found
                found = _Tokens()
    yield found


def _stretches(text: str, overlap: int) -> Iterator[list[str]]:
    """The words and breaks in lists, each of which starts with the end of the one before."""
    words, stretch = words_and_breaks(text), list[str]()
    while more := [word[:_LONGEST_WORD] for word in islice(words, _WORDS_AT_ONCE)]:
        yield (stretch := stretch[-overlap:] + more)


def _beginnings(token: str) -> Iterator[str]:
    """The token with each beginning of its last word."""
    return (token[:end] for end in range(token.rfind(" ") + 2, len(token) + 1))


def _rounded_up(size: int) -> int:
    """To one of eight sizes in each doubling. A search tests all filters of one size at once."""
    step = 1 << max(size.bit_length() - 4, 0)
    return -(-size // step) * step
