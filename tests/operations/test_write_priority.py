import time

import pytest

from audit.write_priority import LONGEST_YIELD_SECONDS, going_first, going_last

COUNT_LOOKS = """
from django.db import connection, transaction
from audit import write_priority
from audit.models import Log

looks = []
write_priority._someone_waits = looks.append
write_priority.set_write_priority(goes_first=False)
connection.close()
Log.objects.count()
print(len(looks))
Log.objects.update(sealing_trouble="")
print(len(looks))
with transaction.atomic():
    Log.objects.update(sealing_trouble="")
print(len(looks))
"""


@pytest.fixture
def pauses(monkeypatch):
    taken, sleep = [], time.sleep
    monkeypatch.setattr(time, "sleep", lambda seconds: (taken.append(seconds), sleep(seconds)))
    return taken


def test_background_work_stands_back_only_while_another_writer_waits(tmp_path, pauses):
    path = tmp_path / "waiting"
    with going_first(path), going_first(path), going_last(path):
        assert 0 < sum(pauses) < 2 * LONGEST_YIELD_SECONDS

    pauses.clear()
    with going_last(path):
        assert pauses == []


def test_it_stands_back_before_it_takes_the_lock_and_never_while_it_holds_it(unstarted_server):
    unstarted_server.environment |= {"CELERY_BROKER_URL": "", "DATABASE_URL": ""}

    assert unstarted_server.python(COUNT_LOOKS).split() == ["0", "1", "2"]
