"""A seekable file of any size that needs little memory, and is never on disk in plain."""

import io
import secrets
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property
from tempfile import TemporaryFile
from typing import IO, Any

from django.conf import settings

from audit.keys.encryption import decrypt, encrypt

CHUNK_BYTES = 1024 * 1024
# A chunk with the nonce and the tag that encryption adds, rounded up.
_SLOT_BYTES = CHUNK_BYTES + 64
# `zipfile` goes back to each file's header, and a check reads two files side by side.
_CHUNKS_IN_MEMORY = 4


class ChunkedFile(io.BufferedIOBase):
    """It starts as the `size` bytes whose chunks `fetch` gives by number.

    What is written goes to a nameless temporary file, under a key that only this object knows, so
    a process that is killed leaves nothing behind.
    """

    def __init__(self, size: int = 0, fetch: Callable[[int], bytes] = lambda number: b"") -> None:
        self.size, self._fetch, self._position = size, fetch, 0
        self.changed: set[int] = set()
        # The least recently used comes first.
        self._in_memory: dict[int, bytearray] = {}
        self._unsaved: set[int] = set()
        self._lengths_on_disk: dict[int, int] = {}
        self._key, self._cleanup = secrets.token_bytes(32), ExitStack()

    @property
    def chunk_numbers(self) -> range:
        return range(-(-self.size // CHUNK_BYTES))

    def chunk(self, number: int) -> bytes:
        return bytes(self._load(number)[: self.size - number * CHUNK_BYTES])

    def readable(self) -> bool:
        return True

    writable = seekable = readable

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self.size)[whence]
        if position < 0:
            raise OSError("This is before the start of the file.")
        self._position = position
        return position

    def read(self, size: int | None = -1) -> bytes:
        end = self.size if size is None or size < 0 else min(self._position + size, self.size)
        parts = []
        while self._position < end:
            number, start = divmod(self._position, CHUNK_BYTES)
            length = min(end - self._position, CHUNK_BYTES - start)
            parts.append(self._load(number)[start : start + length])
            self._position += length
        return b"".join(parts)

    def write(self, data: Any) -> int:
        assert self._position <= self.size
        left = memoryview(data)
        while left:
            number, start = divmod(self._position, CHUNK_BYTES)
            part, left = left[: CHUNK_BYTES - start], left[CHUNK_BYTES - start :]
            self._load(number)[start : start + len(part)] = part
            self.changed.add(number)
            self._unsaved.add(number)
            self._position += len(part)
            self.size = max(self.size, self._position)
        return len(data)

    def truncate(self, size: int | None = None) -> int:
        self.size = min(self.size, self._position if size is None else size)
        return self.size

    def close(self) -> None:
        self._in_memory.clear()
        self._cleanup.close()
        super().close()

    @cached_property
    def _disk(self) -> IO[bytes]:
        # The system's temporary folder is often in memory.
        return self._cleanup.enter_context(TemporaryFile(dir=settings.DATA_DIR))

    def _load(self, number: int) -> bytearray:
        chunk = self._in_memory.pop(number, None)
        if chunk is None:
            chunk = bytearray(self._saved(number) if number in self.chunk_numbers else b"")
        self._in_memory[number] = chunk
        if len(self._in_memory) > _CHUNKS_IN_MEMORY:
            self._put_away(next(iter(self._in_memory)))
        return chunk

    def _saved(self, number: int) -> bytes:
        if number not in self._lengths_on_disk:
            return self._fetch(number)
        self._disk.seek(number * _SLOT_BYTES)
        blob = self._disk.read(self._lengths_on_disk[number])
        return decrypt(self._key, blob, associated_data=f"temporary chunk {number}")

    def _put_away(self, number: int) -> None:
        chunk = self._in_memory.pop(number)
        if number in self._unsaved:
            blob = encrypt(self._key, bytes(chunk), associated_data=f"temporary chunk {number}")
            self._disk.seek(number * _SLOT_BYTES)
            self._lengths_on_disk[number] = self._disk.write(blob)
            self._unsaved.remove(number)
