"""A journal's file: one line of JSON, then its MAC. A forged one could erase runs or give roles."""

import hmac
import json
from typing import Any

from audit.models import Log


class LaterJournal(Exception):
    """A newer version wrote this genuine file. Skipping it would lose the change that it
    records."""


def sign(log: Log, purpose: bytes, fields: dict[str, Any]) -> bytes:
    line = json.dumps(fields, default=str).encode()
    return line + b"\n" + _mac(log, purpose, line) + b"\n"


def verify(log: Log, purpose: bytes, signed: bytes, *, known: int, name: object) -> dict[str, Any]:
    """Raises `ValueError` unless Waypost wrote it. `known` is the format that the caller reads."""
    line, _, mac = signed.partition(b"\n")
    if not hmac.compare_digest(mac.strip(), _mac(log, purpose, line)):
        raise ValueError(f"{name} is cut short, or was not written by Waypost")
    fields: dict[str, Any] = json.loads(line)
    if fields["format"] != known:
        raise LaterJournal(
            f"{name} is in format {fields['format']}, which takes a newer version of Waypost. "
            "Install that, and recover again."
        )
    return fields


def _mac(log: Log, purpose: bytes, line: bytes) -> bytes:
    return log.mac(purpose + line).hex().encode()
