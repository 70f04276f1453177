"""What a password, token or key looks like: by the name it is kept under, or by its shape."""

import re
from collections.abc import Iterator
from functools import lru_cache

from checkpoints.reading.cards import Span

DOT = "•"
HIDDEN = DOT * 8

_WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|[^A-Za-z0-9]+")
_SECRET_NAME = re.compile(
    r"(?:password|passwd|passphrase|passcode|secret|token|apikey|credential|cookie"
    r"|(?:^|_)(?:authorization|passwords|secrets|credentials|cookies|cvv2?|cvc2?|pin|otp|jwt"
    r"|(?:api|access|secret|private|signing|encryption|master|subscription)_keys?"
    r"|(?:security|pin)_code|(?:access|refresh|api|auth)_tokens))"
    r"(?:_(?:value|hash|header|confirmation))?$"
)
_HARMLESS_NAME = re.compile(
    r"(?:^|_)(?:page|next|continuation|pagination|idempotency|first|per|[be]os|pad|stop)_token$"
)

_VALUE = r"""(?:\\*+["']([^"'\\\n]{1,200}+)|([^\s"'\\&,;<>(){}\[\]]{3,}+))"""
_NAMED = rf"""\\*+["']?(?: ?= ?|(?<=["']): ?|: ?(?=["']|\S{{0,40}}[0-9])){_VALUE}"""
_NAMES = "password passwd passphrase secret token api_key apikey api-key access_key secret_key"

# Each pattern begins with a literal, which is found quickly, and cannot backtrack far.
# The last group that matched is the secret, or else the whole match.
_SHAPES = [
    re.compile(pattern)
    for pattern in (
        r"eyJ(?<![\w-]eyJ)[\w-]{8,}+\.[\w-]{2,}+\.[\w-]*+",
        r"sk(?<![A-Za-z0-9]sk)(?:-|_live_|_test_)[\w-]{16,}+",
        r"wp_(?<![A-Za-z0-9]wp_)(?=[\w-]{0,40}[0-9A-Z])[\w-]{20,}+",
        r"gh[pousr]_[A-Za-z0-9]{30,}+",
        r"github_pat_\w{30,}+",
        r"whsec_[\w+/=]{20,}+",
        r"xox[abprs]-[\w-]{10,}+",
        r"AKIA[A-Z0-9]{16}\b",
        r"AIza[\w-]{35}",
        # In the other order, Python before 3.11.5 would swallow what the lookahead saw.
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----(?:-(?!----)|[^-]++)*+"
        r"(?:-----END [A-Z ]{0,40}-----)?",
        r"://[^\s/:@]{0,200}+:([^\s/\"]{1,200})@",
    )
]
_SHAPES_IN_LOWER_CASE = [
    re.compile(pattern)
    for pattern in (
        r"bearer ((?=[\w.~+/-]{0,40}[0-9]|[\w.~+/-]{20})[\w.~+/=-]{8,}+)",
        r"authorization[\\\"': =]{1,8}+basic ([\w+/=]{8,}+)",
        r"cv[vc]2?(?: is)?[\\\"': =]{1,8}+([0-9]{3,4})\b",
        *(name + _NAMED for name in _NAMES.split()),
    )
]
# Most strings are short, and for those one search for any opening is quicker than all the above.
_SHORT = 300
_OPENINGS = {
    re.split(r"[(\[\\]", pattern.pattern)[0].lower() for pattern in _SHAPES + _SHAPES_IN_LOWER_CASE
}
_OPENING = re.compile("|".join(_OPENINGS))


def is_secret_name(key: str) -> bool:
    return _ends_in_secret_name(key[-80:])


@lru_cache(maxsize=4096)
def _ends_in_secret_name(key: str) -> bool:
    name = _WORD_BREAK.sub("_", key).lower().strip("_")
    return bool(_SECRET_NAME.search(name)) and not _HARMLESS_NAME.search(name)


def worth_searching(texts: list[str]) -> set[str]:
    """Those in which `secret_spans` could find something. Quick for very many short texts."""
    short = [text for text in texts if len(text) < _SHORT]
    together = _lower("\n".join(short))
    found = {text for text in texts if len(text) >= _SHORT}
    if openings := [opening for opening in _OPENINGS if opening in together]:
        search = re.compile("|".join(openings)).search
        found.update(text for text in short if search(_lower(text)))
    return found


def _lower(text: str) -> str:
    # The dotted capital I is the one letter whose lower case is longer, which would shift spans.
    return text.replace("İ", "i").lower()


def secret_spans(text: str) -> Iterator[Span]:
    lower = _lower(text)
    if len(text) < _SHORT and not _OPENING.search(lower):
        return
    for patterns, searched in ((_SHAPES, text), (_SHAPES_IN_LOWER_CASE, lower)):
        for pattern in patterns:
            for found in pattern.finditer(searched):
                start, end = found.span(found.lastindex or 0)
                if searched[start:end] not in ("null", "none", "true", "false"):
                    yield start, end, HIDDEN
