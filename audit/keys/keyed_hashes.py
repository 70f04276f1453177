"""Keyed hashes and encryption for references and secrets that are stored outside the database."""

import base64
import json
from typing import Any

from audit.keys.encryption import decrypt, encrypt
from audit.models import Log

_ASSOCIATED_DATA = "journal secret"


def keyed_hash(log: Log, *parts: str) -> str:
    return log.mac(b"journal reference\n" + json.dumps(parts).encode())[:16].hex()


def conceal(log: Log, value: object) -> str:
    blob = encrypt(_key(log), json.dumps(value).encode(), associated_data=_ASSOCIATED_DATA)
    return base64.b64encode(blob).decode()


def disclose(log: Log, concealed: str) -> Any:
    return json.loads(
        decrypt(_key(log), base64.b64decode(concealed), associated_data=_ASSOCIATED_DATA)
    )


def _key(log: Log) -> bytes:
    return log.mac(b"journal key")
