"""Parse a webhook's URL once, for both the allow list and the connection.

A URL that two parsers could read differently is refused.
"""

import re
from typing import NamedTuple

MAX_LENGTH = 2000

_DEFAULT_PORTS = {"http": 80, "https": 443}
_ADDRESS = re.compile(
    r"(?P<scheme>https?)://"
    r"(?P<host>(?:[a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}|\[[0-9a-f:]+\])"
    r"(?::(?P<port>[0-9]{1,5}))?"
    r"(?P<target>[/?].*)?",
    re.IGNORECASE,
)
# The value of a parameter with a secret's name, or any long part that mixes letters and digits.
_TOKEN = re.compile(
    r"(?P<name>[?&][^=&]*(?:token|key|secret|password|code|sig|signature|auth)=)[^&]+"
    r"|(?<=[/?&=])(?=[^/?&=]*[0-9])(?=[^/?&=]*[a-z])[^/?&=]{20,}",
    re.IGNORECASE,
)
HIDDEN = "••••••••"


class Origin(NamedTuple):
    scheme: str
    host: str
    port: int

    def __str__(self) -> str:
        port = "" if self.port == _DEFAULT_PORTS[self.scheme] else f":{self.port}"
        return f"{self.scheme}://{self.host}{port}"


class Address(NamedTuple):
    origin: Origin
    # The path and the query.
    target: str

    def __str__(self) -> str:
        return f"{self.origin}{self.target}"

    @property
    def without_tokens(self) -> str:
        """Many receivers hand out an address that is itself the secret."""
        return str(self.origin) + _TOKEN.sub(rf"\g<name>{HIDDEN}", self.target)


def read_address(text: str) -> Address:
    """A ValueError says what to mend, and never quotes what may be a password."""
    text = text.strip()
    if len(text) > MAX_LENGTH:
        raise ValueError(f"This has {len(text):,} characters; the limit is {MAX_LENGTH:,}.")
    if HIDDEN in text:
        raise ValueError("A part of this address is hidden. To change it, paste the whole address.")
    if odd := re.search(r"[^!-~]|[\\#]", text):
        raise ValueError(
            f"Character {odd.start() + 1} is U+{ord(odd[0]):04X}, which an address cannot hold. "
            "Use plain ASCII, without spaces, backslashes or #."
        )
    if re.match(r"[^/?]*//[^/?]*@", text):
        raise ValueError("Leave out the name and password. A delivery proves itself by signature.")
    found = _ADDRESS.fullmatch(text)
    if not found:
        raise ValueError("Give a whole address, such as https://hooks.example.com/waypost.")
    scheme = found["scheme"].lower()
    port = int(found["port"] or _DEFAULT_PORTS[scheme])
    if not 0 < port <= 65535:
        raise ValueError("A port is a number from 1 to 65535.")
    target = "/" + (found["target"] or "").removeprefix("/")
    return Address(Origin(scheme, found["host"].lower(), port), target)


def read_origins(text: str) -> frozenset[Origin]:
    """A list of hosts, each with an optional port. Only `http://` in front allows plain HTTP."""
    entries = text.replace(",", " ").split()
    addresses = [read_address(each if "://" in each else f"https://{each}") for each in entries]
    if any(address.target != "/" for address in addresses):
        raise ValueError("Leave out the path.")
    return frozenset(address.origin for address in addresses)
