"""The statements that are built once must do what the ORM would."""

from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from audit.statements import NEW_ID, inserting, prepared, updating, write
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


@pytest.mark.parametrize(
    ("path", "body", "on_postgres", "on_sqlite"),
    [("checkpoints", {"state": 1, "label": "Reply drafted"}, 5, 8), ("runs/resume", {}, 10, 11)],
)
def test_an_agent_waits_for_few_statements(agent, path, body, on_postgres, on_sqlite):
    for _ in range(3):
        agent.post("checkpoints", user_id="u-17", state=0).expect(201)

    with CaptureQueriesContext(connection) as queries:
        assert agent.post(path, user_id="u-17", **body).http < 300

    statements = [each["sql"] for each in queries if "SAVEPOINT" not in each["sql"]]
    assert len(statements) <= (on_sqlite if connection.vendor == "sqlite" else on_postgres), (
        statements
    )
