"""What runs are found by: whole references, and the words of references and labels."""

import re
import unicodedata

# No word holds a space, so a search by prefix cannot spell out a masked reference digit by digit.
_WHOLE = b" "
# PostgreSQL cannot index much longer values.
_LONGEST = 1024
_WORD = re.compile(r"[^\W_](?:\S*[^\W_])?")
_PART = re.compile(r"[^\W_]+")


def fold(text: str) -> str:
    """The same for any case, spacing and width, and without the invisible marks of a paste."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text)
        text = "".join(char for char in text if unicodedata.category(char) not in ("Cf", "Cs"))
    return " ".join(text.casefold().split())


def whole(reference: str) -> bytes:
    return _WHOLE + _stored(fold(reference))


def words(text: str) -> list[bytes]:
    """Each word once, without the punctuation around it."""
    return list(dict.fromkeys(map(_stored, _WORD.findall(fold(text)))))


def label_terms(masked: str) -> set[bytes]:
    """`C-20418` is also found by `20418`. Its first part is found as a prefix anyway."""
    found = _WORD.findall(fold(masked))
    return {_stored(term) for word in found for term in (word, *_PART.findall(word)[1:])}


def _stored(folded: str) -> bytes:
    return folded.encode()[:_LONGEST]
