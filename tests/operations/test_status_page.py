import re
from datetime import timedelta

import pytest
import time_machine
from django.core.management import call_command
from django.db import OperationalError, connection
from django.utils import timezone
from django.utils.html import strip_tags

from audit.actors import COMMAND_LINE
from records.tasks import seal_logs
from tenants.services.people import make_operator
from tests.search.indexing import index_runs
from waypost.lanes import LANES, LONG
from waypost.monitoring.heartbeats import ALL, BEAT_SENT, LIVES, TASK_TAKEN, record


@pytest.fixture
def operator(admin, scraper, settings, tmp_path):
    settings.SEALS_DIR = tmp_path / "seals"
    make_operator(admin.row, actor=COMMAND_LINE)
    return admin.client


def troubles(client):
    """Each part that is not said to be working, with its state."""
    words = " ".join(strip_tags(client.get("/operator/status/").text).split())
    states = dict(re.findall(r"(\w+) (Working|Behind|Down|Unknown)\b", words))
    assert list(states) == ["Database", "Broker", "Worker", "Beat", "Seals"]
    troubled = {part: state for part, state in states.items() if state != "Working"}
    assert ("Every part is working" in words) == (not troubled)
    return troubled


@pytest.mark.parametrize(
    ("fresh", "expected"),
    [
        (ALL, {}),
        ([BEAT_SENT], {"Worker": "Down"}),
        ([*LIVES.values()], {"Beat": "Down"}),
        ([*LIVES.values(), BEAT_SENT], {"Worker": "Behind"}),
    ],
)
def test_a_worker_or_beat_that_fell_silent_is_named(operator, fresh, expected):
    for sign in ALL:
        record(sign)

    with time_machine.travel(timezone.now() + timedelta(seconds=31), tick=False):
        for sign in fresh:
            record(sign)
        assert troubles(operator) == expected


@pytest.mark.parametrize("lane", LANES, ids=lambda lane: lane.name)
@pytest.mark.parametrize(("silent", "state"), [(LIVES, "Down"), (TASK_TAKEN, "Behind")])
def test_one_lane_that_is_dead_or_stuck_is_named(operator, lane, silent, state):
    for sign in set(ALL) - {silent[lane]}:
        record(sign)

    assert troubles(operator) == {"Worker": state}
    assert f"{lane.name} lane" in operator.get("/operator/status/").text


def test_the_long_lane_is_not_behind_between_its_tasks_of_each_minute(operator):
    record(TASK_TAKEN[LONG])

    with time_machine.travel(timezone.now() + timedelta(seconds=70), tick=False):
        for sign in set(ALL) - {TASK_TAKEN[LONG]}:
            record(sign)
        assert troubles(operator) == {}


def test_entries_that_wait_too_long_for_a_seal_show(operator):
    with time_machine.travel(timezone.now() + timedelta(minutes=4)):
        assert troubles(operator)["Seals"] == "Behind"
        seal_logs()
        assert "Seals" not in troubles(operator)


def test_a_seals_folder_that_cannot_be_written_shows(operator, settings):
    settings.SEALS_DIR.write_text("a file in its place")

    seal_logs()

    assert troubles(operator)["Seals"] == "Down"
    assert "the seals folder cannot be used" in operator.get("/operator/status/").text


def test_without_the_database_nobody_is_recognised_and_the_page_says_why(operator, database_down):
    operator.raise_request_exception = False

    with database_down():
        answer = operator.get("/operator/status/")

    assert answer.status_code == 503
    assert "The database is down" in answer.text


def test_a_data_folder_that_cannot_be_written_shows(operator, settings, tmp_path):
    settings.DATA_DIR = tmp_path / "gone"

    assert "The data folder cannot be written (No such" in operator.get("/operator/status/").text
    assert operator.get("/readyz").status_code == 503


def test_a_session_that_cannot_be_saved_is_an_outage_and_not_a_bad_request(operator, settings):
    def fail_to_save(execute, sql, *rest):
        if sql.startswith('UPDATE "django_session"'):
            raise OperationalError("the connection is closed")
        return execute(sql, *rest)

    settings.SESSION_SAVE_EVERY_REQUEST = True
    with connection.execute_wrapper(fail_to_save):
        assert operator.get("/operator/status/").status_code == 503


def test_it_shows_how_far_the_search_index_is(operator, run):
    call_command("rebuild_search_index", "--tenant=retail")
    assert "Runs left: 1" in strip_tags(operator.get("/operator/status/").text)

    index_runs()

    assert "Runs left" not in operator.get("/operator/status/").text
