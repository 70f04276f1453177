"""Where a text holds a password, token or key: known by its shape, or by the words before it."""

import re
from bisect import bisect_right
from collections.abc import Collection, Iterator
from itertools import accumulate
from typing import NamedTuple

from checkpoints.content.masking.ordinary_words import (
    is_ordinary,
    is_placeholder,
    is_status,
    is_words,
)
from checkpoints.content.masking.secret_names import (
    NOUNS,
    SCHEME,
    Secrecy,
    is_secret,
    is_secret_name,
    names_a_code,
    secrecy_of,
)

DOT = "•"
HIDDEN = DOT * 8


class Found(NamedTuple):
    start: int
    end: int
    certain: bool = True
    """A bare word after "password =" is hidden there, but may only be the name of a variable."""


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
        r"cookie: ?([\w.-]{1,100}+=[^\n\"'\\]++)",
        r" on the back(?: of (?:the|my) card)?(?: is| are|:) ([0-9]{3,4})\b",
    )
]
_NOUNS = [re.compile(noun) for noun in NOUNS]
# A text in lower case that matches none of these holds no secret, and names none.
_HINTS = _NOUNS + [
    re.compile(pattern)
    for pattern in (
        r"eyj[\w-]{8,200}+(?:\.|[\w-])",
        r"bearer ",
        r"k(?:(?<=sk)[_-]|(?<=ak)ia)",
        r"_(?<=[ptousrc]_)(?:(?<=wp_)|(?<=gh[pousr]_)|(?<=_pat_)|(?<=whsec_))",
        r"xox",
        r"aiza",
        r":\\?/\\?/[^\s/:@]{0,200}+:[^\s/\"]{1,200}@",
        r" on the back",
        r"-(?<![\w-]-)(?:[pua]|-user)",
        # Any letter may be written as an escape.
        r"\\u00[2-7]",
    )
]
# For a short text, one search for all of them is quicker than a search for each.
_SHORT = 40
_ANY_HINT = re.compile("|".join(hint.pattern for hint in _HINTS))

_QUOTE = r"""\\{0,8}+["']"""
_QUOTED = (
    r"""b?(?:"(?![\s,)])((?:[^"\\\n]++|\\.)++)|'(?![\s,)])((?:[^'\\\n]++|\\.)++)"""
    r"""|\\{1,8}+["']([^"'\\\n]++)|[`“‘«]([^`”’»\n]++))"""
)
_ANY_VALUE = rf"""(?:{_QUOTED}|(?:{SCHEME.pattern})?(?P<bare>[^\s"'\\<\[{{(][^\s"\\]*+))"""
# In an address, a connection string or source code, punctuation ends the value.
_FIELD_VALUE = rf"""(?:{_QUOTED}|(?:{SCHEME.pattern})?(?P<bare>[^\s"'\\&,;<>(){{}}\[\]]++))"""
_REACH = 400
_SPACE = re.compile(r"\s")
_MARKUP = re.compile(r"</\w|<br|\{[%{]")
_COLONS = (":", "\uff1a")
_ASIDE = r"(?: (?:for|of|on|to|from|i|you|we|he|she|they)(?: [\w@.'’-]{1,40}+){1,5}?)?"
_VERB = (
    r"(?:(?: (?:is|was|are|reads|will be|should be|has been|to|as)|['’]s)"
    r"(?: (?:now|still|just|actually|(?:re)?set to|changed to))?:?| (?:set|changed) to| [-–—])"
)

# What may follow a secret's name.
_ASSIGNED = re.compile(
    rf"(?:{_QUOTE}\]?)?[ \t]{{0,20}}+(?:=>|:=|=(?!=))[ \t]?{_FIELD_VALUE}"
    rf"|{_QUOTE} ?: ?{_FIELD_VALUE.replace('?P<bare>', '')}"
    r"|>([^<>\n]{1,500}+)</"
)
_LABELLED_VALUE = re.compile(
    rf"(?:{_QUOTE})?,?(?:\s|\\n){{1,40}}+(?:{_QUOTE})?[a-z]{{0,12}}value(?:{_QUOTE})? ?[:=] ?"
    + _FIELD_VALUE
)
_NEXT_ITEM = re.compile(rf"{_QUOTE}, ?{_QUOTED}{_QUOTE}(?!:)")
_ARGUMENT = re.compile(rf"(?:[ \t]|\\\n){{1,40}}+(?!-){_ANY_VALUE}")
_STATED = re.compile(
    rf"(?:\*\*)?(?P<verb>{_ASIDE}(?:{_VERB} |:\r?\n ?| ?[:：](?:\*\*)?[ \t]{{0,20}}+))?"
    rf"(?(verb)| ){_ANY_VALUE}"
)
_DIGITS = r"(\d{3,4}[ -]\d{3,4}|\d{3,12}|\d(?:[ -]\d){2,7})"
_NOT_A_QUANTITY = r"(?![\w%]|[.,:/-]\d| ?[€$£]| (?:times|days|digits|eur|usd|gbp|dollars|euros)\b)"
_CODE = re.compile(
    rf"\)?(?: \([\w ]{{1,20}}\))?(?:{_ASIDE}(?:{_VERB}|[:：?]))?[\s\\\"'“‘`*:=#(]{{0,8}}+"
    + _DIGITS
    + _NOT_A_QUANTITY
)
_CODE_BEFORE = re.compile(r"(?<![\d.,])(\d{3,8}) is (?:your|my|the|his|her) (?:[\w-]+ ){0,3}$")
_WHOLE_NAME = re.compile(r"[\w.-]*+")
_ENDS_A_CLAUSE = re.compile(r"[ \t]{0,20}+(?:[\r\n.,;!)\"']|\\n|$)| (?:and|but|so) ")
_SOURCE_CODE = re.compile(
    r"(?:self|this|os|env|settings|config|args|request|process)\.[\w.]++|[a-z_][a-z_.]{2,}+[(\[]"
    r"|/(?:home|root|usr|var|tmp|opt|srv|app|run|etc|users)\b"
)
_RANDOM = re.compile(r"[\d!@#$%^&*+=]|[a-z][A-Z].{0,20}[a-z][A-Z]|^[a-z]{16,}$")
# An address of the web or of mail, or a measure such as "12-character".
_NOT_RANDOM = re.compile(r"\w++://.*|[\w.+-]++@[\w-]++\.[a-z.]++|\d++-[a-z]++")

# The spaces found in pasted text. Each is one character, so replacing it shifts no position.
_OTHER_SPACE = re.compile("[\u00a0\u2000-\u200a\u202f\u205f\u3000]")

# A one-letter option means a password only to some programs.
SHORT_OPTIONS = ("-p", "-u", "-a", "--user")
_SHORT_OPTION = re.compile(rf" (?P<option>{'|'.join(SHORT_OPTIONS)})(?P<gap>[ =]?){_ANY_VALUE}")
_PROGRAMS = {
    option: re.compile(rf"\b(?:{programs})(?: (?:[^\n|;&]|\\\n)*)?$")
    for option, programs in {
        "-p": r"mysql\w*|mariadb[\w-]*",
        "-p ": r"sshpass$|login|mongo(?:sh|dump|restore)?",
        "-a ": r"redis-cli",
        "-u": r"curl",
        "-u ": r"curl",
        "--user ": r"curl",
    }.items()
}


def lower(text: str) -> str:
    # The dotted capital I is the one letter whose lower case is longer, which would shift spans.
    lower_case = text.replace("İ", "i").lower()
    return lower_case if lower_case.isascii() else _OTHER_SPACE.sub(" ", lower_case)


def has_hint(lower_case: str) -> bool:
    if len(lower_case) < _SHORT:
        return bool(_ANY_HINT.search(lower_case))
    return any(hint.search(lower_case) for hint in _HINTS)


def worth_searching(texts: Collection[str]) -> set[str]:
    """The texts that could hold a secret or name one. Quick for very many short texts."""
    listed = list(texts)
    together = lower("\n".join(listed))
    ends = list(accumulate(map((1).__add__, map(len, listed))))
    found = set()
    for hint in _HINTS:
        at = 0
        while match := hint.search(together, at):
            index = bisect_right(ends, match.start())
            found.add(listed[index])
            at = ends[index]
    return found


def secrets_in_text(text: str) -> Iterator[Found]:
    text = text if text.isascii() else _OTHER_SPACE.sub(" ", text)
    lower_case = lower(text)
    for patterns, searched in ((_SHAPES, text), (_SHAPES_IN_LOWER_CASE, lower_case)):
        for pattern in patterns:
            for match in pattern.finditer(searched):
                yield Found(*match.span(match.lastindex or 0))
    for noun in _NOUNS:
        at = 0
        while name := noun.search(lower_case, at):
            found = _near_name(text, lower_case, *name.span())
            at = max(name.end(), found.end if found else 0)
            if found:
                yield found
    yield from short_options(text)


def follows_as_secret(name: str, item: str, *, in_a_pair: bool) -> bool:
    """Whether `item`, which comes after `name` in a list, is the value of that name."""
    is_header = "-" in name or name.lower() in ("authorization", "cookie")
    if not (is_header or in_a_pair) or " " in name or not is_secret(item, secrecy_of(name)):
        return False
    if name.startswith("-"):
        return not item.startswith("-")
    # Otherwise they may be two in a list of fields, such as ["password", "email"].
    return not (is_words(item) and (is_ordinary(item) or is_secret_name(item) or "_" in item))


def _near_name(text: str, lower_case: str, start: int, end: int) -> Found | None:
    """A value is read to its end only once it looks like a secret, which keeps the work linear."""
    first, last = max(start - _REACH, 0), end + _REACH
    found = _after_name(text[first:last], lower_case[first:last], start - first, end - first)
    if found is None:
        return None
    near = Found(first + found.start, first + found.end, found.certain)
    if near.end < last - _REACH // 2:
        return near
    space = _SPACE.search(text, near.end)
    to_the_space = Found(near.start, space.start() if space else len(text), certain=False)
    return _after_name(text, lower_case, start, end) or to_the_space


def _after_name(text: str, lower_case: str, start: int, end: int) -> Found | None:
    """The secret that goes with the name whose last word is at `start`, if there is one."""
    before = text[max(start - 40, 0) : start].replace("\\n", "\n")
    opening = _WHOLE_NAME.match(before[::-1])
    name = (opening[0][::-1] if opening else "") + text[start:end]
    # In prose a name may be several words, as "API key" is.
    phrase = before[-20:] + text[start:end]
    secrecy = max(secrecy_of(name), secrecy_of(phrase))
    if not secrecy:
        return None
    if match := _ASSIGNED.match(lower_case, end) or _LABELLED_VALUE.match(lower_case, end):
        return _assigned(text, lower_case, match, secrecy)
    if match := _NEXT_ITEM.match(lower_case, end):
        in_a_pair = before[: len(before) - len(name) + end - start].rstrip("\\\"'b")[-1:] in "(["
        found = _value(text, match)
        item = text[found.start : found.end]
        return found if follows_as_secret(name, item, in_a_pair=in_a_pair) else None
    if name.startswith("-") and (match := _ARGUMENT.match(lower_case, end)):
        found = _value(text, match)
        value = text[found.start : found.end]
        return found if is_secret(value, secrecy) and not is_ordinary(value) else None
    if names_a_code(phrase):
        if match := _CODE.match(lower_case, end):
            return Found(*match.span(1))
        if match := _CODE_BEFORE.search(lower_case, max(start - 60, 0), start):
            return Found(*match.span(1))
    if match := _STATED.match(lower_case, end):
        return _stated(text, lower_case, match, secrecy)
    return None


def _value(text: str, match: re.Match[str]) -> Found:
    start, end = match.span(match.lastindex or 0)
    if match.lastgroup == "bare":
        if markup := _MARKUP.search(text, start + 1, end):
            end = markup.start()
        start += 2 * (text.startswith("**", start) and end - start > 4)
        end = start + len(text[start:end].rstrip(".,;:?)]}'`*") or ".")
    return Found(start, end)


def _assigned(text: str, lower_case: str, match: re.Match[str], secrecy: Secrecy) -> Found | None:
    start, end = match.span(match.lastindex or 0)
    value = text[start:end]
    if value.lower() in ("null", "none", "true", "false") or is_placeholder(value):
        return None
    is_bare = text[start - 1] not in "\"'`“‘«>"
    if is_bare and (len(value) < 3 or _SOURCE_CODE.match(lower_case, start, end + 1)):
        return None
    if is_secret(value, secrecy):
        return Found(start, end, certain=not (is_bare and is_words(value)))
    return None


def _stated(text: str, lower_case: str, match: re.Match[str], secrecy: Secrecy) -> Found | None:
    """Anything may follow "the password is", so the value itself must look like a secret."""
    start, end, _ = _value(text, match)
    value, verb = text[start:end], match["verb"] or ""
    is_label = verb.strip(" \t*") in _COLONS
    is_password = secrecy == Secrecy.ALL
    if is_status(value) or is_placeholder(value) or not is_secret(value, secrecy):
        return None
    if match.lastgroup != "bare":
        likely = is_label or (not is_ordinary(value) and (bool(verb) or is_password))
    elif (is_label or not verb) and _SOURCE_CODE.match(lower_case, start, end + 1):
        likely = False
    elif is_words(value):
        # "Password: swordfish", but not "Password: please reset it".
        if is_label:
            likely = is_password or bool(SCHEME.match(lower_case, match.end("verb")))
        else:
            noun = lower_case[max(match.pos - 11, 0) : match.pos]
            likely = "pass" in noun and value.isalpha() and verb.endswith((" is ", ": "))
        if likely and _ENDS_A_CLAUSE.match(lower_case, end) and not is_ordinary(value):
            return Found(start, end, certain=False)
        return None
    elif is_label:
        likely = len(value) >= 3
    elif is_password:
        likely = len(value) >= (4 if verb else 6) and _looks_random(value, or_digits=bool(verb))
    else:
        likely = len(value) >= 12 and _looks_random(value)
    return Found(start, end) if likely else None


def _looks_random(value: str, *, or_digits: bool = False) -> bool:
    if _NOT_RANDOM.fullmatch(value):
        return False
    if value.isdigit():
        return or_digits
    has_letters = any(map(str.isalpha, value))
    return has_letters and bool(_RANDOM.search(value))


def short_options(text: str) -> Iterator[Found]:
    at = 0
    while match := _SHORT_OPTION.search(text, at):
        at = match.end("option")
        programs = _PROGRAMS.get(match["option"] + " " * len(match["gap"]))
        if programs and programs.search(text, max(match.start() - 300, 0), match.start()):
            start, at = match.span(match.lastindex or 0)
            if "u" in match["option"]:
                # The user's name comes first, and stays readable.
                start = text.find(":", start, at) + 1 or at
            if start < at and not is_placeholder(text[start:at]):
                yield Found(start, at)
