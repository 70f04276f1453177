"""The master keys that this process holds: one, or two around a rotation."""

import hmac
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured


def fingerprint(key: bytes) -> str:
    """A short name for a key, which reveals nothing about the key."""
    return hmac.new(key, b"fingerprint", "sha256").hexdigest()[:12]


class MasterKeys:
    """The database says which of them is in force. `file` is None if they came in a variable."""

    def __init__(self, read: Callable[[], Iterable[bytes]], file: Path | None = None) -> None:
        self.file = file
        self._read = read
        self.held = {fingerprint(key): key for key in read()}

    def find(self, name: str) -> bytes | None:
        """A key that was added to the file since the start needs no restart."""
        if name not in self.held:
            self.read_again()
        return self.held.get(name)

    def read_again(self) -> None:
        """Keys are only ever added, since a thread may still hold a row that it read earlier."""
        with suppress(ImproperlyConfigured):
            self.held = self.held | {fingerprint(key): key for key in self._read()}
