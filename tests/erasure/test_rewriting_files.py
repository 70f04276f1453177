"""What was deleted or encrypted leaves the database's files, however large those are."""

from django.db import connection

from audit import database
from checkpoints.models import Run
from waypost import startup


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


def test_a_file_too_large_to_rewrite_while_serving_is_rewritten_at_the_next_start(
    transactional_db, monkeypatch
):
    monkeypatch.setattr(database, "_LARGEST_TO_REWRITE", 0)

    assert not rewrites(database.scrub_files)
    assert rewrites(startup.finish_erasures) == (connection.vendor == "sqlite")
    assert not rewrites(startup.finish_erasures)


def test_an_upgrade_rewrites_its_tables_at_any_size(transactional_db, monkeypatch):
    monkeypatch.setattr(database, "_LARGEST_TO_REWRITE", 0)

    assert rewrites(lambda: database.rewrite_tables([Run._meta.db_table]))
