"""Bloom filters of words, pairs and triples, which tell whether a text may hold a term.

A filter is a row of stripes. All the bits of one token are in one stripe, so a search reads only a
few stripes of each filter. A filter is never added to: it is made anew, at the size that it needs.
"""

import hashlib
import struct
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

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
_MOST_TOKENS_OF_A_TERM = 6
_HASH = struct.Struct(">I16H")

Words = tuple[str, ...]


@dataclass(frozen=True)
class Probe:
    """The bits of a token, in the stripe with this number, modulo the filter's size."""

    stripe: int
    bits: tuple[int, ...]


def build(passages: Sequence[Passage], key: bytes, *, of_prompt: bool) -> bytearray:
    """The tokens are counted first and then made again, so that a huge text needs little memory."""
    counts = _BITS_IN_A_PROMPT if of_prompt else _BITS
    wanted = sum(counts[len(words)] for _, words in _tokens(passages, len(counts)))
    size = _rounded_up(int(wanted * _ROOM_FOR_EACH_BIT) // _STRIPE_BITS + 1)
    stripes = [0] * size
    for speaker, words in _tokens(passages, len(counts)):
        probe = _probe(key, speaker, words, counts)
        stripes[probe.stripe % size] |= sum({1 << bit for bit in probe.bits})
    return bytearray().join(each.to_bytes(STRIPE_BYTES, "little") for each in stripes)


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
    digest = hashlib.blake2b(" ".join(words).encode(), key=key, digest_size=_HASH.size).digest()
    stripe, *numbers = _HASH.unpack(digest)
    # Nine bits of each number give a position, and the others how far each speaker's is from it.
    bits = [(n + speaker * (n >> 8 | 1)) % _STRIPE_BITS for n in numbers[: counts[len(words)]]]
    return Probe(stripe >> 1, tuple(bits))


def _tokens(passages: Sequence[Passage], longest: int) -> Iterator[tuple[int, Words]]:
    """Each one once, unless there are very many."""
    found: set[tuple[int, Words]] = set()
    for passage in passages:
        speaker, is_reference = int(passage.speaker), passage.is_reference
        recent: Words = ()
        for word in words_and_breaks(passage.text):
            recent = () if word == BREAK else (*recent[1 - longest :], word[:_LONGEST_WORD])
            for start in range(len(recent)):
                found.add((speaker, recent[start:]))
                if is_reference:
                    *before, last = recent[start:]
                    ends = range(1, len(last) + 1)
                    found.update((_BEGINNING, (*before, last[:end])) for end in ends)
            if len(found) > _TOKENS_AT_ONCE:
                yield from found
                found.clear()
    yield from found


def _rounded_up(size: int) -> int:
    """To one of eight sizes in each doubling. A search tests all filters of one size at once."""
    step = 1 << max(size.bit_length() - 4, 0)
    return -(-size // step) * step
