"""A delete costs what it deletes, however much else is stored."""

import re

import pytest
from django.db import connection, models

from checkpoints.models import Run
from records.erasing.runs import DESTROYED
from tenants.models import Agent, Person, Tenant
from tests.erasure.steps import ask_for, ask_for_run, carry_out
from tests.erasure.test_nothing_is_left import CUSTOMER, planted  # noqa: F401
from tests.records.story import damage

# These are suspended or blanked. Every other table is taken to have deletes, a new one too.
NEVER_DELETED = (Person, Tenant, Agent, Run)

UNINDEXED_ON_POSTGRES = """
    SELECT confrelid::regclass::text, conrelid::regclass::text || '.' || attname
    FROM pg_constraint JOIN pg_attribute ON (attrelid, attnum) = (conrelid, conkey[1])
    WHERE contype = 'f' AND NOT EXISTS (
        SELECT FROM pg_index WHERE indrelid = conrelid AND indkey[0] = attnum
        AND (indpred IS NULL
            OR pg_get_expr(indpred, indrelid) = format('(%I IS NOT NULL)', attname))
    )"""


# A step of a plan that reads a whole table, or all that a tenant, a log or an agent has in it.
WIDE = re.compile(r"^SCAN|AUTOMATIC|\((tenant_id|log_id|agent_id|name)=\?( AND \w+[<>]\?)*\)")
# These do not grow with the runs.
SMALL = re.compile(
    r"audit_installation|tenants_(agent|agentkey|webhook)\b|records_journaldue"
    r"|job_with_own_stream|checkpoints_savedselection"
    # Only the erasure of a shared reason starts from all the holds.
    r"|U0 USING INDEX checkpoints_hold_tenant"
)


def rows(sql, params=None):
    with connection.cursor() as cursor:
        return cursor.execute(sql, params).fetchall()


def plan_of(sql, params=None):
    return [step for *_, step in rows(f"EXPLAIN QUERY PLAN {sql}", params)]


def scanned_foreign_keys():
    if connection.vendor == "postgresql":
        found = rows(UNINDEXED_ON_POSTGRES)
    else:
        found = [
            (parent, f"{table}.{column}")
            for table in connection.introspection.table_names()
            for _, _, parent, column, *_ in rows(f"PRAGMA foreign_key_list({table})")
            if not re.match(r"SEARCH", plan_of(f'SELECT 1 FROM {table} WHERE "{column}" = 1')[0])
        ]
    kept = {model._meta.db_table for model in NEVER_DELETED}
    return {key for parent, key in found if parent not in kept}


@pytest.mark.django_db
def test_no_delete_scans_for_a_foreign_key():
    assert scanned_foreign_keys() == set()


@pytest.mark.django_db
def test_a_foreign_key_is_found_if_its_index_has_other_rows_or_another_first_column():
    with connection.cursor() as cursor:
        cursor.execute("DROP INDEX checkpoint_by_source")
        on = "ON checkpoints_checkpoint"
        cursor.execute(f"CREATE INDEX second {on} (seq, restored_from_id)")
        cursor.execute(f"CREATE INDEX few {on} (restored_from_id) WHERE seq = 1")

    assert scanned_foreign_keys() == {"checkpoints_checkpoint.restored_from_id"}


def test_no_erasure_or_cascade_reaches_the_tables_that_are_never_deleted_from():
    assert not set(NEVER_DELETED) & set(DESTROYED)
    assert not [
        field
        for model in NEVER_DELETED
        for field in model._meta.concrete_fields
        if field.remote_field and field.remote_field.on_delete is models.CASCADE
    ]


def test_a_head_that_points_at_nothing_is_damage(run):
    Run.objects.update(head=run.run_id)

    assert "differs from the log in: head" in damage()


def test_no_statement_of_an_erasure_reads_what_other_runs_stored(planted, reviewer, colleague):  # noqa: F811
    """PostgreSQL plans by the tables' sizes, so there it is `make bench` that shows a scan."""
    statements = {}

    def note(execute, sql, params, many, context):
        if sql.startswith(("SELECT", "UPDATE", "DELETE")):
            statements[sql] = params
        return execute(sql, params, many, context)

    with connection.execute_wrapper(note):
        carry_out(colleague, ask_for_run(reviewer, planted))
        carry_out(colleague, ask_for(reviewer, "customer", CUSTOMER))
        carry_out(colleague, ask_for(reviewer, "user_id", planted.user_id))

    deleted_from = {sql.split('"')[1] for sql in statements if sql.startswith("DELETE")}
    assert deleted_from >= {model._meta.db_table for model in DESTROYED}
    if connection.vendor == "sqlite":
        steps = [(step, sql) for sql, params in statements.items() for step in plan_of(sql, params)]
        assert {
            step: sql for step, sql in steps if WIDE.search(step) and not SMALL.search(step)
        } == {}
