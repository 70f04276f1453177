"""Conversations that read like English and never repeat themselves."""

import random
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import count, pairwise
from pydoc_data.topics import topics

MESSAGE_BYTES = 1000
_ROLES = ("user", "assistant")


@cache
def _followers() -> dict[str, list[str]]:
    """Which word follows which, in the one long English text that every Python has."""
    words = [word for word in " ".join(topics.values()).split() if any(map(str.isalpha, word))]
    followers = defaultdict(list)
    for word, following in pairwise([*words, words[0]]):
        followers[word].append(following)
    return followers


def text(chance: random.Random, length: int) -> str:
    """With the amounts, dates and references of a bank's case now and then."""
    word, parts, size = "The", [], 0
    while size < length:
        word = part = chance.choice(_followers()[word])
        if chance.random() < 0.03:
            amount = f"€{chance.randrange(10**6) / 100:,.2f}"
            day = f"2026-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}"
            part += " " + chance.choice([amount, day, f"TX-{chance.randrange(10**7)}", "\n"])
        parts.append(part)
        size += len(part) + 1
    return " ".join(parts)


def messages(seed: object) -> Iterator[dict[str, str]]:
    """Each takes about `MESSAGE_BYTES` as JSON."""
    chance = random.Random(str(seed))
    for number in count():
        yield {"role": _ROLES[number % 2], "content": text(chance, MESSAGE_BYTES - 60)}
