import time

import pytest

from audit.write_priority import LONGEST_YIELD_SECONDS, going_first, going_last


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
