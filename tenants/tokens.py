"""Secrets that are shown once and kept as a hash: keys and invitation links."""

import hashlib
import secrets


def new_token() -> str:
    return secrets.token_hex(24)


def hashed(token: str) -> str:
    """A token has 192 random bits, so a slow password hash would add nothing."""
    return hashlib.sha256(token.encode()).hexdigest()
