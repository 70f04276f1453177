"""A filter's row, and testing many rows at once.

The bits are encrypted with AES in counter mode, under a key of the tenant and a new random nonce at
each write. So rows show nothing but their size, and any stripe can be decrypted by itself.
"""

import hashlib
import secrets
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from audit.models import Log
from checkpoints.content.search.bloom import STRIPE_BYTES, Probe
from checkpoints.models import Run
from checkpoints.models.search_index import BloomFilter

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_BLOCK_BYTES = 16
_NONCE_BYTES, _COUNTER_BYTES = 12, 4


def microseconds(time: datetime) -> int:
    return (time - _EPOCH) // _MICROSECOND


def time_at(started: int) -> datetime:
    return _EPOCH + started * _MICROSECOND


class FilterKeys:
    """They derive from the tenant's log, so they outlast a rotation of the master key."""

    def __init__(self, log: Log) -> None:
        self.for_words = log.mac(b"search index words")
        self._cipher = algorithms.AES(log.mac(b"search index bits"))

    def row(self, table: type[BloomFilter], run: Run, number: int, bits: bytes) -> BloomFilter:
        nonce = secrets.token_bytes(_NONCE_BYTES)
        encryptor = Cipher(self._cipher, modes.CTR(nonce + bytes(_COUNTER_BYTES))).encryptor()
        return table(
            run_id=run.id,
            number=number,
            tenant_id=run.tenant_id,
            started=microseconds(run.created_at),
            stripes=len(bits) // STRIPE_BYTES,
            nonce=nonce,
            encrypted_bits=encryptor.update(bits),
        )

    def keystreams(self, nonces: Sequence[bytes], block: int) -> bytes:
        """What counter mode gives for this block under each nonce, in one call of the cipher."""
        counter = block.to_bytes(_COUNTER_BYTES)
        encryptor = Cipher(self._cipher, modes.ECB()).encryptor()  # noqa: S305
        return encryptor.update(counter.join(nonces) + counter)


def digest_of(row: BloomFilter) -> bytes:
    columns = f"{row.tenant_id} {row.started} {row.stripes} {row.nonce.hex()} ".encode()
    return hashlib.sha256(columns + row.encrypted_bits).digest()[:16]


class FilterStack:
    """Filters of one size. A set of them is an integer, in which each has a byte that is 0 or 1.

    `fetched` has, by a stripe's number, some bytes of every filter and the stripe's offset in them.
    """

    def __init__(
        self,
        keys: FilterKeys,
        stripes: int,
        nonces: Sequence[bytes],
        fetched: Mapping[int, tuple[bytes, int]],
    ) -> None:
        self._keys, self._stripes, self._nonces, self._fetched = keys, stripes, nonces, fetched
        self.everyone = int.from_bytes(b"\x01" * len(nonces))
        self._keystreams: dict[int, bytes] = {}
        self._columns: dict[int, int] = {}

    def passing(self, probes: Sequence[Probe]) -> int:
        left = self.everyone
        for probe in probes:
            first = probe.stripe % self._stripes * STRIPE_BYTES
            for bit in probe.bits:
                if not (left := left & self._column(first + bit // 8) >> bit % 8):
                    return 0
        return left

    def _column(self, at: int) -> int:
        """This byte of every filter, decrypted."""
        if at not in self._columns:
            block, in_block = divmod(at, _BLOCK_BYTES)
            if block not in self._keystreams:
                self._keystreams[block] = self._keys.keystreams(self._nonces, block)
            data, offset = self._fetched[at // STRIPE_BYTES]
            encrypted = data[offset + at % STRIPE_BYTES :: len(data) // len(self._nonces)]
            keystream = self._keystreams[block][in_block::_BLOCK_BYTES]
            self._columns[at] = int.from_bytes(encrypted) ^ int.from_bytes(keystream)
        return self._columns[at]
