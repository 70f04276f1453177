"""Find the master key, or make one on the first start."""

import base64
import hmac
import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured

KEY_BYTES = 32


def load_master_key(text: str, file: str, data_dir: Path) -> bytes:
    if text and file:
        raise ImproperlyConfigured("Set WAYPOST_MASTER_KEY or WAYPOST_MASTER_KEY_FILE, not both.")
    if text:
        return _decode(text, "WAYPOST_MASTER_KEY")
    path = Path(file) if file else data_dir / "master.key"
    try:
        if not file and not path.exists():
            _generate(path)
        return _decode(path.read_text("utf-8-sig"), f"The master key in {path}")
    except (OSError, UnicodeError) as error:
        raise ImproperlyConfigured(f"The master key in {path} cannot be read: {error}") from None


def fingerprint(key: bytes) -> str:
    """Names an installation, and tells nothing of its key."""
    return hmac.new(key, b"fingerprint", "sha256").hexdigest()[:12]


def _decode(text: str, source: str) -> bytes:
    text = text.strip()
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
        draft.write(base64.b64encode(secrets.token_bytes(KEY_BYTES)) + b"\n")
        draft.flush()
        os.fsync(draft.fileno())
        with suppress(FileExistsError):
            os.link(draft.name, path)
