"""The names that secrets are kept under, and which values under each name are secrets."""

import re
from collections.abc import Callable
from enum import IntEnum
from functools import wraps
from typing import TypeVar

from checkpoints.content.masking.ordinary_words import is_ordinary, is_status, is_words


class Secrecy(IntEnum):
    """Which of the values under a name are hidden. Each hides more than the one before."""

    NONE = 0
    OPAQUE = 1
    """`prior_authorization` holds a verdict or a reference, and seldom a credential."""
    UNLESS_WORD = 2
    """A `token` may be a currency, or a piece of text."""
    UNLESS_STATUS = 3
    """`cvv` may hold the result of checking one."""
    ALL = 4


_KEYS = "api|access|secret|private|signing|encryption|master|subscription|auth|ssh"
_CODES = "security|otp|verification|recovery|backup|mfa|sms"
_SUFFIX = r"[ _-]?(?:value|hash|header|confirmation|confirm|string)"


def _after(qualifiers: str, noun: str) -> str:
    behind = (f"(?<={each}{noun})|(?<={each}.{noun})" for each in qualifiers.split("|"))
    return f"{noun}(?:{'|'.join(behind)})"


# The last word of each name below, in lower case. Each begins with a literal, which is found
# quickly, so these tell which texts deserve a closer look.
NOUNS = [
    rf"{noun}s?(?:{_SUFFIX})?(?![a-z])(?:_?[0-9](?=\\*+[\"'=:]))?"
    for noun in (
        r"pass(?:[ _-]?(?:wor[dt]|phrase|code)|wd)?",
        r"pin(?:[ _-]?(?:number|code))?",
        r"auth(?:ori[sz]ation)?",
        r"cv[vcn]2?(?:[ _-]?(?:number|code))?",
        *("pwd?", "secret", "token", "credential", "cookie", "otp", "jwt"),
        _after(f"{_KEYS}|account", "key"),
        _after(f"{_CODES}|time|2fa", "code"),
    )
]

_WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|[^A-Za-z0-9]+")
_ENDING = re.compile(rf"(?:{_SUFFIX})?(?:_?[0-9])?$")
_CODE = (
    r"(?:^|_)(?:(?:cv[vcn]2?|m?pin)(?:_?(?:number|code))?|t?otp"
    rf"|(?:{_CODES}|one_?time|2_?fa)_?codes?)"
)
# The first rule that matches the end of a name decides.
_RULES = [
    (re.compile(f"(?:{ending})$"), secrecy)
    for ending, secrecy in (
        (
            r"(?:^|_)(?:page|next|continuation|pagination|idempotency|first|per|[be]os|pad|stop)"
            r"_token",
            Secrecy.NONE,
        ),
        (
            r"^(?:has|is|needs|requires?|use)_(?:\w+_)?(?:password|secret|pin|otp)",
            Secrecy.UNLESS_STATUS,
        ),
        (
            r"pass_?(?:wor[dt]|phrase|code)s?|passwd|secret|apikey"
            rf"|(?:^|_)(?:secrets|jwt|(?:{_KEYS})_?keys?"
            r"|(?:access|refresh|api|auth|id|session|bearer|bot)_?tokens?"
            r"|(?:db|smtp|mail|ftp|user|admin|root|proxy|mysql|redis)_(?:pass|pwd?))",
            Secrecy.ALL,
        ),
        (
            rf"{_CODE}|credentials?|cookies?|(?:^|_)pwd?"
            r"|(?:^|(?:^|_)(?:x|http|proxy|headers?)_)authorization",
            Secrecy.UNLESS_STATUS,
        ),
        (r"token|^pass", Secrecy.UNLESS_WORD),
        (r"(?:^|_)(?:auth(?:ori[sz]ation)?|account_key)", Secrecy.OPAQUE),
    )
]
_NAMES_A_CODE = re.compile(rf"(?:{_CODE}|pass_?code)$")

SCHEME = re.compile(r"(?i:bearer|basic|token|digest|negotiate|api-?key) +(?=\S)")
_OPAQUE = re.compile(r"[\w+/=.:~-]{20,}+")
# A ticker such as stETH, USDC.e or 1INCH, a count, or the public address of a contract.
_ASSET = re.compile(r"[a-z1]{0,3}[A-Z]{2,5}(?:\.e|[0-9])?|[0-9]{1,2}|0x[0-9a-fA-F]{40}")
_SHORT_WORDS = re.compile(r"[A-Za-z]{1,5}(?: [A-Za-z]{1,5})?")
SHORTEST_DISTINCTIVE = 6


Answer = TypeVar("Answer")


def _cached_by_hash(judge: Callable[[str], Answer]) -> Callable[[str], Answer]:
    """Cache by the argument's hash, so that no user's text stays in memory after an erasure."""
    answers: dict[int, Answer] = {}

    @wraps(judge)
    def remembering(name: str) -> Answer:
        if (answer := answers.get(hash(name))) is None:
            if len(answers) >= 4096:
                answers.clear()
            answer = answers[hash(name)] = judge(name)
        return answer

    return remembering


def secrecy_of(name: str) -> Secrecy:
    return _secrecy_of(name[-80:])


def is_secret_name(name: str) -> bool:
    return secrecy_of(name) > Secrecy.OPAQUE


@_cached_by_hash
def names_a_code(name: str) -> bool:
    """Whether the secret is a few digits, as a PIN is."""
    return bool(_NAMES_A_CODE.search(_in_snake_case(name)))


@_cached_by_hash
def _secrecy_of(name: str) -> Secrecy:
    name = _in_snake_case(name)
    return next((secrecy for rule, secrecy in _RULES if rule.search(name)), Secrecy.NONE)


def _in_snake_case(name: str) -> str:
    return _ENDING.sub("", _WORD_BREAK.sub("_", name).lower().strip("_"), count=1)


def is_secret(text: str, secrecy: Secrecy) -> bool:
    """Whether `text` is to be hidden where it stands under a name of this secrecy."""
    if secrecy in (Secrecy.NONE, Secrecy.ALL):
        return secrecy == Secrecy.ALL
    if is_status(text):
        return False
    if secrecy == Secrecy.UNLESS_STATUS or SCHEME.match(text):
        return True
    if secrecy == Secrecy.OPAQUE:
        return bool(_OPAQUE.fullmatch(text)) and not is_words(text)
    return not (_ASSET.fullmatch(text) or (is_words(text) and _is_a_name(text)))


def _is_a_name(words: str) -> bool:
    return bool(_SHORT_WORDS.fullmatch(words)) or (
        words.replace(" ", "").isalpha() and is_ordinary(words)
    )


def is_worth_remembering(secret: str) -> bool:
    """Short numeric codes count too, though they are masked only where a text calls them codes."""
    return is_distinctive(secret) or (secret.isdigit() and 3 <= len(secret) <= 8)


def is_distinctive(secret: str) -> bool:
    """Whether the same text elsewhere must be this secret, and not an amount or a word."""
    text = secret.strip()
    is_round_number = text.isdigit() and len(text.rstrip("0")) <= 3
    return len(text) >= SHORTEST_DISTINCTIVE and not is_round_number and not is_ordinary(text)
