import socket
import time
from contextlib import suppress

import pytest
import time_machine

from audit.models import Entry
from audit.refusals import REFUSED
from tests.cast import Agent


@pytest.fixture
def clock(settings):
    settings.MAX_REQUESTS_PER_MINUTE = 3
    with time_machine.travel(time.time() // 60 * 60 + 15, tick=False) as clock:
        yield clock


def statuses(agent, calls):
    return [agent.post("checkpoints", user_id=1, state=1).http for _ in range(calls)]


def test_a_key_over_its_limit_waits_for_the_next_minute(agent, clock):
    assert statuses(agent, 5) == [201, 201, 201, 429, 429]

    refused = agent.get("runs")
    assert (refused.code, refused.response["Retry-After"]) == ("rate_limited", "45")
    assert Entry.objects.filter(event=REFUSED).count() == 1
    assert statuses(Agent(agent.row), 1) == [201]
    clock.shift(45)
    assert statuses(agent, 1) == [201]


def test_a_silent_redis_is_waited_for_once_and_the_limit_still_holds(agent, clock, settings):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        settings.REDIS_URL = f"redis://127.0.0.1:{silent.getsockname()[1]}"

        assert statuses(agent, 4) == [201, 201, 201, 429]

        silent.setblocking(False)
        attempts = []
        with suppress(BlockingIOError):
            while True:
                attempts.append(silent.accept()[0].close())
    assert len(attempts) == 1


def test_calls_to_no_route_count_too(agent, clock):
    assert [agent.get("nowhere").http for _ in range(4)] == [404, 404, 404, 429]
