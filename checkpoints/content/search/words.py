"""The words of a text, whatever its case, accents and width."""

import re
import unicodedata
from collections.abc import Iterator

# No phrase reaches across this character. It parts a document's values, and stands for a mask.
BREAK = "\0"

# Thai, Lao, Tibetan, Burmese, Khmer, Japanese, Chinese and Korean. Each character is a word.
_UNSPACED = (
    "\u0e01-\u0e3a\u0e40-\u0e4e\u0e81-\u0ece\u0f40-\u0fbc\u1000-\u103f\u1780-\u17d3\u3005-\u3007"
    "\u3041-\u3096\u309d-\u309f\u30a1-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7a3\uf900-\ufaff"
    "\U00020000-\U0003ffff"
)
# These make another sound of a kana, so they are no accents.
VOICING = "\u3099\u309a"
# Python takes the vowel signs of India's scripts for punctuation.
_VOWEL_SIGNS = "\u0900-\u0963\u0971-\u0df3"
LETTER = rf"(?:[^\W_{_UNSPACED}]|[{_VOWEL_SIGNS}])"
GAP = rf"(?:[^\w{BREAK}{_VOWEL_SIGNS}{_UNSPACED}{VOICING}]|_)"
WORD = re.compile(rf"(?:[^\W_{_UNSPACED}]++|[{_VOWEL_SIGNS}])++|[{_UNSPACED}][{VOICING}]?")

_WORD_OR_BREAK = re.compile(f"{WORD.pattern}|{BREAK}")
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u064b-\u065f\u0670\ufe00-\ufe0f]")
_PLAIN = str.maketrans(
    dict(zip("øłđðħı’‘ʼ−", "olddhi'''-", strict=True)) | {"æ": "ae", "œ": "oe", "þ": "th"}
)
# A card's or an account's last four characters go with its mask, and so does the rest of a word.
_MASK = re.compile(r"(?<![a-z0-9])[a-z0-9]*+••++(?: •••• •••• )?[a-z0-9]*+")


class _Folded(dict[int, str]):
    def __missing__(self, code: int) -> str:
        char = chr(code)
        kind = unicodedata.category(char)
        if kind in ("Cf", "Cs", "Cn", "Co"):
            return ""
        if kind == "Nd":
            plain = str(unicodedata.digit(char))
        elif kind == "Pd":
            plain = "-"
        elif kind == "So" or "\uac00" <= char <= "\ud7a3":
            # Taken apart, "™" would join the word before it, and a Korean syllable be three words.
            plain = char
        else:
            plain = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", char).casefold())
        self[code] = folded = _ACCENTS.sub("", plain).translate(_PLAIN)
        return folded


_folded = _Folded()


def composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def fold(text: str) -> str:
    """The text in small letters, without accents, at normal width, and with its masks as breaks."""
    if text.isascii():
        return text.lower()
    folded = composed(text).translate(_folded)
    return _MASK.sub(lambda mask: BREAK * len(mask[0]), folded) if "••" in folded else folded


def unfolded_span(text: str, start: int, end: int) -> tuple[int, int]:
    """Where a span of `fold(text)` is in the text, which must be `composed`."""
    if text.isascii():
        return start, end
    first, reached = 0, 0
    for at, char in enumerate(text):
        size = len(_folded[ord(char)])
        if reached >= end and size:
            return first, at
        if reached <= start:
            first = at
        reached += size
    return first, len(text)


def is_unspaced(word: str) -> bool:
    return bool(_IS_UNSPACED.match(word))


def plain_word(word: str) -> str:
    """A number is the same with any leading zeros."""
    return (word.lstrip("0") or "0") if word[0] == "0" and word.isdigit() else word


def words_and_breaks(text: str) -> Iterator[str]:
    return (plain_word(found[0]) for found in _WORD_OR_BREAK.finditer(fold(text)))
