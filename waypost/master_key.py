"""Find the master keys, or make one on the first start."""

import base64
import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured

from audit.keys.master_keys import MasterKeys

KEY_BYTES = 32


def load_master_keys(text: str, file: str, data_dir: Path) -> MasterKeys:
    if text and file:
        raise ImproperlyConfigured("Set WAYPOST_MASTER_KEY or WAYPOST_MASTER_KEY_FILE, not both.")
    if text:
        return MasterKeys(lambda: _decode_all(text, "WAYPOST_MASTER_KEY"))
    path = Path(file).absolute() if file else data_dir / "master.key"
    if not file and not path.exists():
        try:
            _generate(path)
        except OSError as error:
            raise ImproperlyConfigured(f"{path} cannot be made: {error.strerror}.") from None
    return MasterKeys(lambda: _read(path), path)


def add_key(path: Path) -> None:
    """Appending keeps the file's owner and mode, and cannot lose the keys in it."""
    with path.open("ab") as file:
        file.write((b"" if path.read_bytes().endswith(b"\n") else b"\n") + _new_line())
        file.flush()
        os.fsync(file.fileno())


def _read(path: Path) -> list[bytes]:
    try:
        return _decode_all(path.read_text("utf-8-sig"), f"The master key in {path}")
    except (OSError, UnicodeError) as error:
        raise ImproperlyConfigured(f"The master key in {path} cannot be read: {error}") from None


def _decode_all(text: str, source: str) -> list[bytes]:
    return [_decode(word, source) for word in text.replace(",", " ").split() or [""]]


def _new_line() -> bytes:
    return base64.b64encode(secrets.token_bytes(KEY_BYTES)) + b"\n"


def _decode(text: str, source: str) -> bytes:
    with suppress(ValueError):
        is_hex = len(text) == 2 * KEY_BYTES
        key = bytes.fromhex(text) if is_hex else base64.urlsafe_b64decode(text + "==")
        if len(key) == KEY_BYTES:
            return key
    raise ImproperlyConfigured(
        f"{source} must be {KEY_BYTES} bytes in base64 or hex. "
        f"`openssl rand -base64 {KEY_BYTES}` makes one."
    )


def _generate(path: Path) -> None:
    """Linking a finished file means that processes starting together agree on one whole key."""
    with tempfile.NamedTemporaryFile(dir=path.parent) as draft:
        draft.write(_new_line())
        draft.flush()
        os.fsync(draft.fileno())
        with suppress(FileExistsError):
            os.link(draft.name, path)
