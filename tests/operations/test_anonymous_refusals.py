"""Callers who cannot be named are refused every time, but cannot fill the log."""

import time

import pytest
import time_machine
from django.core.cache import caches
from django.utils import timezone

from audit.models import Entry
from audit.recording import installation_stream
from audit.refusals import REFUSED
from tenants import anonymous_refusals


@pytest.fixture
def clock(db, monkeypatch, settings):
    settings.REDIS_URL = ""
    caches["counters"].clear()
    monkeypatch.setattr(anonymous_refusals, "LOGGED_A_MINUTE", 2)
    installation_stream()
    with time_machine.travel(time.time() // 60 * 60 + 15, tick=False) as clock:
        yield clock


@pytest.mark.parametrize("path", ["/api/v1/runs", "/invitations/wrong/", "/first-run/wrong/"])
def test_only_so_many_refusals_are_logged_in_a_minute(path, client, clock):
    assert all(client.get(path).status_code in (401, 404) for _ in range(4))
    assert Entry.objects.filter(event=REFUSED).count() == 2

    clock.shift(60)
    client.get(path)
    assert Entry.objects.filter(event=REFUSED).count() == 3


def test_a_revoked_key_is_logged_once_a_minute_whatever_others_do(agent, client, clock):
    agent.row.keys.update(revoked_at=timezone.now())
    for _ in range(3):
        client.get("/api/v1/runs")

    assert [agent.get("runs").http for _ in range(3)] == [401] * 3
    assert agent.row.stream.entries.filter(event=REFUSED).count() == 1
