"""The statements that are built once must do what the ORM would."""

from datetime import timedelta

import pytest
from django.db import DataError, OperationalError, connection, transaction
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from audit.chains import walk_chains
from audit.database import run_prepared
from audit.prepared_statements import MOST_PREPARED
from audit.statements import NEW_ID, inserting, prepared, updating, write
from checkpoints.events import Event
from checkpoints.models import Run, RunTag

NAMES = ["50% off", "o'clock", "%s", "Zoë"]


def older(long_ago, *names):
    runs = Run.objects.filter(name__in=names, created_at__lte=long_ago).exclude(name="50% off")
    return runs.select_related("agent__role", "stream").with_status_flags(long_ago).order_by("id")


def everything(run):
    rows = (run, run.agent, run.stream)
    columns = [getattr(row, field.attname) for row in rows for field in row._meta.concrete_fields]
    return [*columns, run.agent.role, run.waiting, run.ready, run.quiet]


def test_a_prepared_query_finds_what_the_orm_finds_whatever_it_was_first_asked(agent):
    for name in NAMES:
        agent.post("runs/resume", user_id="u-17", run=name, input=1).expect(200)
    fetch, now = prepared(older), timezone.now()
    questions = [(now, "%s"), (now, "o'clock"), (now - timedelta(days=1), "%s"), (now, *NAMES)]

    answers = [[*map(everything, fetch(*asked))] for asked in questions]

    assert answers == [[*map(everything, older(*asked))] for asked in questions]
    assert [*map(len, answers)] == [1, 1, 0, 3]


def test_joined_writes_are_all_made_and_touch_nothing_else(agent):
    for name in ("changed", "spared"):
        agent.post("checkpoints", user_id="u-17", run=name, state=1).expect(201)
    run = Run.objects.get(name="changed")
    tag, twin = (RunTag(run=run, name="rule", value="%s", first_seq=seq) for seq in (1, 2))

    write(updating(run, case="FR-1", woken=True), inserting(tag))

    assert write(inserting(twin, ignore_conflicts=True)) == 0
    assert list(RunTag.objects.values_list("id", "value", "first_seq")) == [(tag.id, "%s", 1)]
    assert set(Run.objects.values_list("name", "case", "woken")) == {
        ("changed", "FR-1", True),
        ("spared", "", False),
    }


def test_a_write_can_carry_the_id_that_an_earlier_one_is_given(run):
    run = Run.objects.get()
    tag = RunTag(run=run, name="rule", value="one", first_seq=1)

    write(inserting(tag), updating(run, case="FR-1", head_seq=NEW_ID, woken=True))

    assert run.head_seq == tag.id == RunTag.objects.get(name="rule").id
    assert Run.objects.values_list("case", "head_seq", "woken").get() == ("FR-1", tag.id, True)


def test_an_outer_join_that_finds_no_row_gives_none_without_a_query(run, django_assert_num_queries):
    [found] = prepared(lambda id_: Run.objects.filter(id=id_).select_related("origin", "stream"))(
        Run.objects.get().id
    )

    with django_assert_num_queries(0):
        assert (found.origin, found.stream.run, found._state.adding) == (None, found, False)


def test_a_second_entry_follows_the_one_that_used_the_stream_as_it_was_locked(agent, run):
    agent.post("checkpoints", user_id="u-17", state=0).expect(201)

    agent.post("checkpoints", user_id="u-17", state={"password": "hunter2-hunter2"}).expect(201)

    stream = Run.objects.get(name="default").stream
    events = [entry.event for entry in walk_chains([stream])]
    assert events[-2:] == [Event.SECRETS_FOUND, Event.CHECKPOINT_SAVED]


@pytest.mark.parametrize(
    ("path", "body", "on_postgres", "on_sqlite"),
    [("checkpoints", {"state": 1, "label": "Reply drafted"}, 4, 7), ("runs/resume", {}, 8, 10)],
)
def test_an_agent_waits_for_few_statements(agent, path, body, on_postgres, on_sqlite):
    for _ in range(3):
        agent.post("checkpoints", user_id="u-17", state=0).expect(201)

    with CaptureQueriesContext(connection) as queries:
        answer = agent.post(path, user_id="u-17", headers={"Idempotency-Key": "once"}, **body)

    statements = [each["sql"] for each in queries if "SAVEPOINT" not in each["sql"]]
    assert answer.http < 300
    assert len(statements) <= (on_sqlite if connection.vendor == "sqlite" else on_postgres), (
        statements
    )


def prepared_on_the_server():
    with connection.cursor() as cursor:
        cursor.execute("SELECT name, statement FROM pg_prepared_statements")
        return dict(cursor.fetchall())


def select(sql, *params):
    return run_prepared(connection, sql, list(params)).fetchall()


@pytest.mark.production
def test_a_prepared_write_starts_its_transaction_and_outlasts_the_rollback(transactional_db, run):
    row = Run.objects.get()

    with transaction.atomic():
        write(updating(row, case="FR-1"))
        before = prepared_on_the_server()
        transaction.set_rollback(True)

    assert Run.objects.get().case != "FR-1"
    assert before
    assert prepared_on_the_server() == before


@pytest.mark.production
def test_a_session_keeps_only_the_statements_it_used_last(db):
    for number in range(MOST_PREPARED + 5):
        assert select(f"SELECT {number} + %s", 1) == [(number + 1,)]
        assert select("SELECT '50%% of ' || %s", "%s") == [("50% of %s",)]

    kept = prepared_on_the_server().values()
    assert (len(kept), "SELECT 0 + $1" in kept) == (MOST_PREPARED, False)


@pytest.mark.production
def test_errors_of_a_prepared_statement_keep_their_kinds(transactional_db):
    with pytest.raises(DataError) as raised:
        select("SELECT 1 / %s", 0)
    assert raised.value.__cause__.sqlstate == "22012"

    # The second finds the connection gone, and so gets no error code from the server.
    for sql in ("SELECT pg_terminate_backend(pg_backend_pid())", "SELECT 1 / 1"):
        with pytest.raises(OperationalError):
            select(sql)
    connection.close()

    assert select("SELECT 1 / %s", 1) == [(1,)]
