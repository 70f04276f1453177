"""Words that stand next to "password" or "token" without being one."""

import re

# What a check, a request or a field can be said to be.
_STATUSES = """
absent accepted active allowed approved attached authorised authorized available awaiting bad
blank blocked cancelled canceled captured changed checked complete completed confirmed correct
declined delivered denied disabled empty enabled entered error escalated exempt expired fail failed
failure false forgotten given good granted held inactive incorrect invalid issued locked lost
mandatory manual match matched matches mismatch missing na needed nil no none not null obtained off
ok okay on open optional partial pass passed pending present provided received redacted refused
rejected requested required reset review revoked sent set skipped stolen submitted success
successful true unavailable unchecked undefined unknown unset unverified valid verbal verified
void voided waived written wrong yes
"""
# Placeholders, the names of neighbouring fields, and the vocabulary of the work under review.
_OTHERS = """
about access account action address admin after again agent also always amount and any are argument
back balance bank because before below boolean but can cancel card case change charge claim client
code company confidential confirm content credit currency current customer data database date debit
default description different dummy easy email enough example expiry field file first flag for
format from hard has here hidden history host input instead int integer invoice key label last limit
loan login long mail manager message method mine must name never new now number object old only
option order output parameter password path payee payment phone placeholder please policy port
private prompt public question ready reason reference refund region report request response result
role safe same sample scope secret secure service session settings short should simple status still
str string strong subject support switch system temporary test text that the there this title token
too transfer type url user username value weak what when which will with your
"""
_CURRENCIES = """
avalanche bitcoin cardano chainlink dogecoin dollar ethereum litecoin polygon ripple solana tether
"""
_STATUS = frozenset(_STATUSES.split())
_ORDINARY = _STATUS | frozenset((_OTHERS + _CURRENCIES).split())

_WORD = r"(?:[A-Z]?[a-z]{1,14}+|[A-Z]{1,14}+)"
_WORDS = re.compile(rf"{_WORD}(?:[ _./-]{_WORD}){{0,11}}")
_BREAK = re.compile(r"[ _./-]")
_INFLECTED = re.compile(r"[a-z]{3,}(?:[^e]ed|ing|ly|[ai]ble|less)")
# What stands in for a secret: <password>, ${TOKEN}, {{ key }}, $DB_PASSWORD, [REDACTED], ****.
_PLACEHOLDER = re.compile(
    r"<[A-Za-z _-]++>|\$?\{\{?[A-Za-z _.]++\}\}?|\$[A-Z_]++|\[[A-Za-z ]++\]|[*•xX.#_-]++"
)


def is_words(text: str) -> bool:
    """Whether the text is spelled like words or a variable's name, and so is not random."""
    return bool(_WORDS.fullmatch(text))


def is_status(text: str) -> bool:
    """Such as "denied", "NOT_REQUIRED" or "approved by phone"."""
    if not is_words(text):
        return False
    words = _BREAK.split(text.lower())
    is_qualified = " " in text and words[1] in ("by", "on", "in", "for", "at", "after", "until")
    return words[0] in _STATUS and (is_qualified or _ORDINARY.issuperset(words))


def is_placeholder(text: str) -> bool:
    return bool(_PLACEHOLDER.fullmatch(text))


def is_ordinary(text: str) -> bool:
    """Whether a reader would expect to meet this text where no secret is meant."""
    if not is_words(text):
        return is_placeholder(text)
    words = _BREAK.split(text.lower())
    return all(len(word) < 3 or word in _ORDINARY or _INFLECTED.fullmatch(word) for word in words)
