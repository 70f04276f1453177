"""The server's address and the agent's key, as people paste them.

No message here repeats its input: it may be a key, given in the wrong place.
"""

import os
import re

import httpx

API_PATH = "/api/v1"


def api_url(url: str | None) -> str:
    text = _given(url, "url", "WAYPOST_URL")
    try:
        address = httpx.URL(text)
    except httpx.InvalidURL:
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host:
        raise ValueError("The Waypost URL must look like https://HOST or http://HOST:PORT.")
    if address.userinfo:
        raise ValueError("The Waypost URL must not hold a password. Pass the agent's key instead.")
    prefix = re.sub(rf"{API_PATH}(/.*)?$", "", address.path).rstrip("/")
    return str(address.copy_with(path=prefix + API_PATH, query=None, fragment=None))


def bearer(key: str | None) -> str:
    text = re.sub(r"(?i)^bearer\s+", "", _given(key, "key", "WAYPOST_KEY"))
    if not re.fullmatch(r"[!-~]+", text):
        raise ValueError("The Waypost key holds a space or a character no key has. Copy it again.")
    return f"Bearer {text}"


def _given(value: str | None, argument: str, variable: str) -> str:
    # An empty argument does not fall back: that could silently act as another agent.
    text = os.environ.get(variable, "") if value is None else value
    text = text.removeprefix("\ufeff").strip().strip("\"'")
    if not text:
        raise ValueError(f"No Waypost {argument} was given. Pass {argument}= or set {variable}.")
    return text
