"""Zero the unused space of a live SQLite file's pages, without rewriting the file.

`secure_delete` zeroes a row where it is deleted. But when SQLite moves rows between pages, it
leaves copies between a page's cell pointers and its cells, which no statement can reach. This
overwrites that gap in place. SQLite never reads it, so a crash at any point harms nothing. See
"B-tree Pages" and "The Write-Ahead Log" in https://www.sqlite.org/fileformat.html.

It runs as a program of its own, because closing a file drops all of a process's locks on it,
SQLite's too. It exits with the cause if it cannot finish.
"""

import fcntl
import os
import sqlite3
import struct
import sys
import time
from collections.abc import Callable
from contextlib import closing

# The first byte of each kind of b-tree page, and the size of that page's header.
_HEADER_BYTES = {2: 12, 5: 12, 10: 8, 13: 8}
# Other pages start with a page number, whose first byte is below 2 in a file with fewer pages.
MOST_PAGES = 2**25
_CELLS = struct.Struct(">3xHH")
_WAL_HEADER_BYTES, _FRAME_HEADER_BYTES = 32, 24
_PAGES_AT_ONCE = 64

# Writers wait while this waits for a reader, such as a backup, so each try is short.
_TRY_SECONDS = 0.25
_TRIES = 20


class Scrubber:
    def __init__(self, path: str) -> None:
        self._path = path
        self._file = os.open(path, os.O_RDWR)
        self._writer, self._reader, self._checkpointer = (
            sqlite3.connect(path, timeout=_TRY_SECONDS, isolation_level=None) for _ in range(3)
        )
        self._page_size: int = self._reader.execute("PRAGMA page_size").fetchall()[0][0]
        self._changed_pages: set[int] = set()

    def close(self) -> None:
        for database in (self._writer, self._reader, self._checkpointer):
            database.close()
        os.close(self._file)

    def scrub(self) -> None:
        _keep_trying(self._hold_file_still)
        self.scrub_file()
        _keep_trying(self._scrub_changed_pages)
        _keep_trying(self._empty_wal)

    def _hold_file_still(self) -> bool:
        """No checkpoint writes past a reader, so from here on saves go only to the WAL."""
        self._writer.execute("BEGIN IMMEDIATE")
        try:
            if is_complete := self._copy_wal_to_file():
                self._start_reading()
            return is_complete
        finally:
            self._writer.rollback()

    def scrub_file(self) -> None:
        for first in range(0, os.fstat(self._file).st_size // self._page_size, _PAGES_AT_ONCE):
            self._zero_gaps(first, _PAGES_AT_ONCE)
        os.fsync(self._file)

    def _scrub_changed_pages(self) -> bool:
        """Pages that were saved meanwhile went to the WAL with their old gaps."""
        self._writer.execute("BEGIN IMMEDIATE")
        try:
            self._changed_pages |= self._pages_in_wal()
            self._reader.rollback()
            if not self._copy_wal_to_file():
                # This keeps the pages that are saved until the next try in the WAL.
                self._start_reading()
                return False
            for index in self._changed_pages:
                self._zero_gaps(index, 1)
            os.fsync(self._file)
            # Any commit makes the other connections drop their cached pages, old gaps and all.
            [[version]] = self._writer.execute("PRAGMA user_version").fetchall()
            self._writer.execute(f"PRAGMA user_version={version}")
            self._writer.commit()
            return True
        finally:
            self._writer.rollback()

    def _empty_wal(self) -> bool:
        return not self._checkpointer.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()[0][0]

    def _start_reading(self) -> None:
        self._reader.execute("BEGIN")
        self._reader.execute("PRAGMA user_version").fetchall()

    def _copy_wal_to_file(self) -> bool:
        """False if an older reader is in the way. The caller holds the write lock."""
        deadline = time.monotonic() + _TRY_SECONDS
        while True:
            [[is_busy, frames, copied]] = self._checkpointer.execute("PRAGMA wal_checkpoint")
            if not is_busy and frames == copied:
                return True
            if time.monotonic() > deadline:
                return False
            time.sleep(0.005)

    def _pages_in_wal(self) -> set[int]:
        """Counted from 0. Frames that are no longer in use only add pages that need nothing."""
        with open(f"{self._path}-wal", "rb") as wal:
            size, frame = os.fstat(wal.fileno()).st_size, _FRAME_HEADER_BYTES + self._page_size
            starts = range(_WAL_HEADER_BYTES, size, frame)
            numbers = {int.from_bytes(os.pread(wal.fileno(), 4, start)) for start in starts}
        return {number - 1 for number in numbers if number}

    def _zero_gaps(self, first: int, count: int) -> None:
        """The file's first page holds only the schema, and is passed over by its first byte."""
        size = self._page_size
        pages, zeros = os.pread(self._file, count * size, first * size), memoryview(bytes(size))
        for page in range(0, len(pages) - size + 1, size):
            if header := _HEADER_BYTES.get(pages[page]):
                cells, content = _CELLS.unpack_from(pages, page)
                start, end = header + 2 * cells, content or 65536
                if start < end <= size and not pages.startswith(zeros[start:end], page + start):
                    os.pwrite(self._file, zeros[start:end], first * size + page + start)


def _keep_trying(step: Callable[[], bool]) -> None:
    for _ in range(_TRIES):
        try:
            if step():
                return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
                raise
        else:
            time.sleep(_TRY_SECONDS)
    raise sqlite3.OperationalError("A long read or write still needs the write-ahead log")


def main(path: str) -> None:
    # Two at once would hold each other up. This is no `process_lock` of the caller, whom the
    # supervisor would take for frozen while it waits for a long pass.
    with open(f"{path}-scrubbing", "a") as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        with closing(Scrubber(path)) as scrubber:
            scrubber.scrub()


if __name__ == "__main__":
    try:
        main(os.path.realpath(sys.argv[1]))
    except (OSError, sqlite3.Error) as error:
        sys.exit(str(error))
