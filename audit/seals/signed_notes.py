"""Seals, keys and proofs as text, in the C2SP formats signed-note, tlog-checkpoint and tlog-proof.

Nothing here needs a database or the master key.
"""

import hashlib
import re
from base64 import b64decode, b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Self

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

SEAL_FORMAT = 1

_ED25519 = b"\x01"
_HASH = r"[A-Za-z0-9+/]{43}="
_FORMAT = re.compile(r"(?:.*\n){3}format ([0-9]{1,9})\n")
_BODY = re.compile(rf"(\S+)\n([1-9][0-9]{{0,18}})\n({_HASH})\nformat {SEAL_FORMAT}\ntime (\S+)\n")
_KEY = re.compile(r"(waypost/[0-9a-f-]{36})\+([0-9a-f]{8})\+([A-Za-z0-9+/]{44})")
_PROOF = re.compile(
    rf"c2sp\.org/tlog-proof@v1\nindex ([0-9]{{1,19}})\n((?:{_HASH}\n)*)\n(.*)", re.S
)


class BadSeal(ValueError):
    """The message completes a sentence that starts with "The seal"."""


class LaterSeal(BadSeal):
    """The seal is genuine, but a newer version of Waypost made it."""


def base64(data: bytes) -> str:
    return b64encode(data).decode()


@dataclass(frozen=True)
class Statement:
    """What a seal says: at this time, the tree of this origin had this size and this root."""

    origin: str
    size: int
    root: bytes
    at: datetime

    def __str__(self) -> str:
        at = self.at.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        return f"{self.origin}\n{self.size}\n{base64(self.root)}\nformat {SEAL_FORMAT}\ntime {at}\n"


@dataclass(frozen=True)
class VerifierKey:
    name: str
    public: bytes

    @classmethod
    def of(cls, name: str, seed: bytes) -> Self:
        return cls(name, Ed25519PrivateKey.from_private_bytes(seed).public_key().public_bytes_raw())

    @classmethod
    def parse(cls, text: str) -> Self:
        """Find the one key in `text`, even across line breaks. An error's text follows "It"."""
        found = set(_KEY.findall("".join(text.split())))
        if len(found) != 1:
            raise ValueError("holds more than one key" if found else "holds no verifier key")
        [parts] = found
        key = cls(parts[0], b64decode(parts[2])[1:])
        if str(key) != "+".join(parts):
            raise ValueError("has a character wrong")
        return key

    @property
    def id(self) -> bytes:
        return hashlib.sha256(f"{self.name}\n".encode() + _ED25519 + self.public).digest()[:4]

    def __str__(self) -> str:
        return f"{self.name}+{self.id.hex()}+{base64(_ED25519 + self.public)}"

    def open(self, note: str, *, alone: bool = False) -> Statement:
        """What the note says, if this key signed it. Unless `alone`, others may have signed too."""
        text, _, signatures = note.rpartition("\n\n")
        text += "\n"
        lines = signatures.split("\n")
        if (alone and lines[1:] != [""]) or not any(self._signed(text, line) for line in lines):
            raise BadSeal("does not bear a valid signature of this log's key")
        if (stated := _FORMAT.match(text)) and int(stated[1]) != SEAL_FORMAT:
            raise LaterSeal(f"is in format {stated[1]}, which takes a newer version of Waypost")
        if not (said := _BODY.fullmatch(text)):
            raise BadSeal("is signed, but is no seal")
        return Statement(said[1], int(said[2]), b64decode(said[3]), datetime.fromisoformat(said[4]))

    def _signed(self, text: str, line: str) -> bool:
        encoded = line.rpartition(" ")[2]
        try:
            signature = b64decode(encoded, validate=True)
            Ed25519PublicKey.from_public_bytes(self.public).verify(signature[4:], text.encode())
        except (InvalidSignature, ValueError):
            return False
        return line == f"— {self.name} {base64(self.id + signature[4:])}"


def sign(statement: Statement, name: str, seed: bytes) -> str:
    signature = Ed25519PrivateKey.from_private_bytes(seed).sign(str(statement).encode())
    return f"{statement}\n— {name} {base64(VerifierKey.of(name, seed).id + signature)}\n"


def proof_text(index: int, proof: Sequence[bytes], seal: str) -> str:
    return "\n".join(["c2sp.org/tlog-proof@v1", f"index {index}", *map(base64, proof), "", seal])


def read_proof(text: str) -> tuple[int, list[bytes], str] | None:
    """The index, hashes and seal of a proof that is spelled just as `proof_text` spells it."""
    if found := _PROOF.fullmatch(text):
        parts = int(found[1]), [b64decode(each) for each in found[2].split()], found[3]
        if proof_text(*parts) == text:
            return parts
    return None
