"""What was deleted leaves SQLite's files, with no rewrite and while others write."""

import random
import re
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

import pytest
from django.db import OperationalError, connection

from audit import database, scrubbing
from checkpoints.models import Run
from waypost import startup

ROWS = 4000


class File:
    """A database whose deleted rows have left copies behind."""

    def __init__(self, path, page_size=4096, rows=ROWS):
        self.path, self._chance = path, random.Random(1)
        self.sql = self.connect()
        self.sql.executescript(
            f"""PRAGMA page_size={page_size}; PRAGMA journal_mode=WAL;
            CREATE TABLE notes (id INTEGER PRIMARY KEY, word TEXT, body BLOB);
            CREATE INDEX by_word ON notes (word); BEGIN"""
        )
        for number in range(rows):
            self.add("doomed" if number % 2 else "kept")
        self.sql.executescript("DELETE FROM notes WHERE word LIKE '%doomed'")
        self.sql.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        assert self.copies()

    def connect(self):
        sql = sqlite3.connect(self.path, isolation_level=None, check_same_thread=False)
        return sql.executescript("PRAGMA secure_delete=ON; PRAGMA synchronous=OFF").connection

    def add(self, word="kept"):
        # Some bodies run over into pages that are full of what a b-tree page starts with.
        size = self._chance.choice([5, 50, 500] * 10 + [9000])
        row = self._chance.getrandbits(60), f"{self._chance.random()} {word}", b"\r" * size
        self.sql.execute("INSERT INTO notes VALUES (?, ?, ?)", row)

    def touch_every_page(self):
        self.sql.execute("UPDATE notes SET word = replace(word, 'kept', 'held')")

    def copies(self):
        # Another process reads them, since closing a file here would drop SQLite's locks.
        files = subprocess.run(["cat", self.path, f"{self.path}-wal"], capture_output=True)
        return len(re.findall(b"doomed", files.stdout))

    def rows(self):
        with closing(self.connect()) as fresh:
            assert fresh.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            return fresh.execute("SELECT * FROM notes").fetchall()

    def scrub(self):
        subprocess.run([sys.executable, scrubbing.__file__, self.path], check=True)


@pytest.fixture
def file(tmp_path):
    file = File(tmp_path / "notes")
    with closing(file.sql):
        yield file


@pytest.fixture
def scrubber(file, monkeypatch):
    monkeypatch.setattr(scrubbing, "_TRY_SECONDS", 0.01)
    monkeypatch.setattr(scrubbing, "_TRIES", 3)
    with closing(scrubbing.Scrubber(str(file.path))) as scrubber:
        yield scrubber


@pytest.mark.parametrize("page_size", [512, 4096, 65536])
def test_the_copies_go_and_every_row_stays(tmp_path, page_size):
    file = File(tmp_path / "notes", page_size)
    with closing(file.sql):
        before = file.rows()

        file.scrub()

        assert (file.copies(), file.rows()) == (0, before)


def test_a_page_that_is_saved_during_the_pass_brings_no_copy_back(file, scrubber):
    def save_and_pass(scrub_file=scrubber.scrub_file):
        file.touch_every_page()
        [(_, frames, copied)] = file.sql.execute("PRAGMA wal_checkpoint")
        # A page that changed in the file between the pass's read and its write would be ruined.
        assert frames > copied == 0
        scrub_file()

    scrubber.scrub_file = save_and_pass
    scrubber.scrub()

    assert file.copies() == 0
    assert {word.split()[1] for _, word, _ in file.rows()} == {"held"}


def test_a_page_in_another_connections_cache_brings_no_copy_back(file, scrubber):
    file.sql.executescript("PRAGMA cache_size=10000; SELECT max(body) FROM notes")
    # Emptying the WAL drops the caches too, but a save may come before that.
    scrubber._empty_wal = lambda: file.touch_every_page() or True

    scrubber.scrub()

    assert file.copies() == 0


def test_a_long_read_puts_it_off_and_sees_no_change(file, scrubber):
    with closing(file.connect()) as backup:
        before = backup.executescript("BEGIN").execute("SELECT * FROM notes").fetchall()
        file.touch_every_page()

        with pytest.raises(sqlite3.OperationalError, match="still needs the write-ahead log"):
            scrubber.scrub()

        assert backup.execute("SELECT * FROM notes").fetchall() == before
    scrubber.scrub()
    assert file.copies() == 0


def test_a_writer_that_never_pauses_for_long_loses_nothing(file):
    enough, added = threading.Event(), []

    def write():
        while not enough.wait(0.001):
            added.append(file.add())

    writer = threading.Thread(target=write)
    writer.start()
    try:
        for _ in range(5):
            file.scrub()
    finally:
        enough.set()
        writer.join()

    assert added
    assert (file.copies(), len(file.rows())) == (0, ROWS // 2 + len(added))


def rewrites(change):
    """Whether the change wrote the table of runs anew."""
    asking = {
        "sqlite": "PRAGMA schema_version",
        "postgresql": f"SELECT pg_relation_filenode('{Run._meta.db_table}')",
    }[connection.vendor]
    with connection.cursor() as cursor:
        before = cursor.execute(asking).fetchall()
        change()
        return cursor.execute(asking).fetchall() != before


def test_only_an_upgrade_on_postgresql_or_a_file_beyond_the_scrubber_is_rewritten(
    transactional_db, monkeypatch
):
    on_sqlite = connection.vendor == "sqlite"

    assert not rewrites(database.scrub_files)
    assert rewrites(lambda: database.rewrite_tables([Run._meta.db_table])) != on_sqlite
    monkeypatch.setattr(scrubbing, "MOST_PAGES", 0)
    assert rewrites(database.scrub_files) == on_sqlite


def test_a_scrub_that_failed_is_done_at_the_next_start(transactional_db, monkeypatch, tmp_path):
    on_sqlite = connection.vendor == "sqlite"
    (program := tmp_path / "failing.py").write_text("raise SystemExit('Disk trouble')")
    monkeypatch.setattr(scrubbing, "__file__", str(program))
    if on_sqlite:
        with pytest.raises(OperationalError, match="Disk trouble"):
            database.scrub_files()

    monkeypatch.setattr(scrubbing, "MOST_PAGES", 0)
    assert rewrites(startup.finish_erasures) == on_sqlite
    assert not rewrites(startup.finish_erasures)
