"""Read an untrusted ZIP in bounded memory.

Programs disagree on what an irregular ZIP holds, so the report that was checked might not be the
one that a lawyer opens. Only the plainest form is accepted, with no bytes unaccounted for.
"""

import hashlib
import io
import stat
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from records.reading.pack_format import KNOWN_FORMATS, MANIFEST, NAME, STATED_FORMAT, BadPack

LONGEST_DIRECTORY = 16 * 1024 * 1024

_CHUNK = 64 * 1024
_HEADER = struct.Struct("<4s2xHH4xIIIHH")
_END = struct.Struct("<4s4xHH8xH")
# These say how hard the packer tried, and that names are UTF-8.
_HARMLESS_FLAGS = 0x806
_AS_DOWNLOADED = "Check the ZIP as it was downloaded, and not one that was packed again."


class _BoundedReader(io.BufferedReader):
    """`zipfile` reads the directory in one piece, however large the ZIP says it is."""

    def read(self, size: int | None = -1) -> bytes:
        if size and size > LONGEST_DIRECTORY:
            raise BadPack("The ZIP lists more files than a pack can hold.")
        return super().read(size)


def open_file(path: Path) -> io.BufferedIOBase:
    return _BoundedReader(io.FileIO(path))


def quoted(name: str) -> str:
    """Escape an untrusted file name, so that it cannot send control codes to the terminal."""
    return ascii(name[:120])


class Archive:
    def __init__(self, file: io.BufferedIOBase) -> None:
        self._file = file
        try:
            directory = ZipFile(file)
        except BadPack:
            raise
        except (BadZipFile, NotImplementedError, OverflowError, ValueError, struct.error):
            raise BadPack("This is no ZIP file, or it is damaged or cut short.") from None
        self.members = {member.orig_filename: member for member in directory.infolist()}
        self._refuse_later_format(directory.start_dir)
        for member in directory.infolist():
            name = member.orig_filename
            if not NAME.fullmatch(name):
                raise BadPack(f"{quoted(name)} does not belong in a pack.")
            if self.members[name] is not member:
                raise BadPack(f"{name} is in the ZIP twice.")
        reached = 0
        for member in sorted(self.members.values(), key=lambda each: each.header_offset):
            if member.header_offset != reached or not self._is_plain(member):
                raise BadPack(f"{member.orig_filename} is not stored plainly. {_AS_DOWNLOADED}")
            reached = _start_of(member) + member.compress_size
        file.seek(-_END.size, io.SEEK_END)
        count = min(len(self.members), 0xFFFF)
        end = _END.unpack(file.read(_END.size))
        if directory.start_dir != reached or end != (b"PK\5\6", count, count, 0):
            raise BadPack(f"The ZIP holds something besides its files. {_AS_DOWNLOADED}")

    def _refuse_later_format(self, end: int) -> None:
        """This comes first, since such a pack may hold files that look like tampering here."""
        member = self.members.get(MANIFEST)
        if member and 0 <= member.header_offset < end and self._is_plain(member):
            stated = STATED_FORMAT.match(next(self._chunks(MANIFEST), b""))
            if stated and (number := int(stated[1])) not in KNOWN_FORMATS:
                raise BadPack(
                    f"It says that it is in format {number}, which takes a newer version of "
                    "Waypost. Check it with that."
                )

    def _is_plain(self, member: ZipInfo) -> bool:
        name = member.orig_filename.encode()
        self._file.seek(member.header_offset)
        header = self._file.read(_HEADER.size + len(name))
        how = member.flag_bits, member.compress_type
        sizes = member.compress_size, member.file_size
        return (
            member.compress_type in (ZIP_STORED, ZIP_DEFLATED)
            and not (member.extra or member.comment or member.flag_bits & ~_HARMLESS_FLAGS)
            and stat.S_IFMT(member.external_attr >> 16) in (0, stat.S_IFREG)
            and header[_HEADER.size :] == name
            and _HEADER.unpack_from(header) == (b"PK\3\4", *how, member.CRC, *sizes, len(name), 0)
        )

    def size(self, name: str) -> int:
        if name not in self.members:
            raise BadPack(f"{quoted(name)} is missing.")
        return self.members[name].file_size

    def read(self, name: str, most: int) -> bytes:
        if self.size(name) > most:
            raise BadPack(f"{name} is longer than such a file can be.")
        return b"".join(self._chunks(name))

    def sha256(self, name: str) -> str:
        digest = hashlib.sha256()
        for chunk in self._chunks(name):
            digest.update(chunk)
        return digest.hexdigest()

    def lines(self, name: str, longest: int) -> Iterator[bytes]:
        """Yield the file's lines, each with its newline."""
        rest = b""
        for chunk in self._chunks(name):
            *whole, rest = (rest + chunk).split(b"\n")
            yield from (line + b"\n" for line in whole)
            if len(rest) > longest:
                raise BadPack(f"{name} has a line that is longer than one can be.")
        if rest:
            raise BadPack(f"{name} ends in the middle of a line.")

    def _chunks(self, name: str) -> Iterator[bytes]:
        """Unlike `zipfile`, this notices data that goes on past its stated size."""
        left, checksum = self.size(name), 0
        member, damaged = self.members[name], BadPack(f"{name} is damaged.")
        chunks = self._stored(member)
        try:
            for chunk in _inflated(chunks) if member.compress_type == ZIP_DEFLATED else chunks:
                left, checksum = left - len(chunk), zlib.crc32(chunk, checksum)
                if left < 0:
                    raise damaged
                yield chunk
        except zlib.error:
            raise damaged from None
        if left or checksum != member.CRC:
            raise damaged

    def _stored(self, member: ZipInfo) -> Iterator[bytes]:
        end = _start_of(member) + member.compress_size
        for start in range(_start_of(member), end, _CHUNK):
            self._file.seek(start)
            yield self._file.read(min(_CHUNK, end - start))


def _start_of(member: ZipInfo) -> int:
    return member.header_offset + _HEADER.size + len(member.orig_filename)


def _inflated(chunks: Iterator[bytes]) -> Iterator[bytes]:
    inflater = zlib.decompressobj(-zlib.MAX_WBITS)
    for chunk in chunks:
        while plain := inflater.decompress(chunk, _CHUNK):
            chunk = inflater.unconsumed_tail
            yield plain
        if inflater.unused_data:
            raise zlib.error("there is data after the end")
    if not inflater.eof:
        raise zlib.error("the end is missing")
