"""What a step will destroy or hold, in the words that its page and the API both give."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Point:
    # A stable name for programs, such as "packs".
    kind: str
    count: int
    # Masked already.
    text: str
    # It is something that the person may not have meant.
    is_warning: bool = False


@dataclass(frozen=True)
class Description:
    # The first is the headline.
    points: list[Point]
    # Sent back with the step, which is refused if it would now be described with another.
    digest: str

    @classmethod
    def of(cls, points: Iterable[Point], *, facts: Iterable[object]) -> "Description":
        return cls(list(points), digest_of(facts))


def digest_of(facts: Iterable[object]) -> str:
    """`facts` is what the person agrees to. It must hold nothing that is masked for them."""
    return hashlib.sha256(json.dumps(sorted(map(str, facts))).encode()).hexdigest()
