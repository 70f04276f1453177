"""AES-GCM blobs. The associated data says where one is stored, so a moved blob does not decrypt.

A blob is a format byte, a 12-byte nonce, then the ciphertext and its tag.
"""

import secrets

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

FORMAT = b"\x01"
_HEADER_BYTES = 13


class Damaged(Exception):
    """Stored content is not what was written there."""


def encrypt(key: bytes, plain: bytes, *, associated_data: str) -> bytes:
    nonce = secrets.token_bytes(_HEADER_BYTES - len(FORMAT))
    return FORMAT + nonce + AESGCM(key).encrypt(nonce, plain, FORMAT + associated_data.encode())


def decrypt(key: bytes, blob: bytes | memoryview, *, associated_data: str) -> bytes:
    view = memoryview(blob)
    try:
        return AESGCM(key).decrypt(
            view[1:_HEADER_BYTES], view[_HEADER_BYTES:], bytes(view[:1]) + associated_data.encode()
        )
    except (InvalidTag, ValueError):
        raise Damaged(f"{associated_data} does not decrypt") from None
