from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from tests.accounts.steps import is_signed_in, last_entry
from waypost.settings import IDLE_MINUTES

WHY = "Nothing was opened or sent for 15 minutes."


@pytest.fixture
def wait(settings, reviewer):
    settings.IDLE_MINUTES = IDLE_MINUTES
    with time_machine.travel(timezone.now(), tick=False) as clock:
        reviewer.client.force_login(reviewer.row)
        yield lambda minutes: clock.shift(timedelta(minutes=minutes))


def test_work_on_pages_or_the_api_keeps_a_person_signed_in(reviewer, wait):
    for path in ("/accounts/profile/", "/api/v1/runs", "/accounts/profile/"):
        wait(14)
        assert reviewer.client.get(path).status_code == 200


def test_a_pages_own_refresh_does_not_and_the_sign_in_page_says_why(reviewer, wait, client):
    wait(14)
    assert reviewer.client.get("/", headers={"X-Poll": "1"}).status_code == 200
    wait(1)

    assert WHY in reviewer.client.get("/", follow=True).text
    assert WHY not in client.get("/accounts/login/").text
    assert not is_signed_in(reviewer.client)
    assert last_entry(reviewer.row.stream_in(reviewer.tenant)).event == "person.timed_out"


def test_the_api_times_out_by_cookie_but_not_by_key(reviewer, agent, wait):
    wait(15)

    assert reviewer.get("runs").refusal == (401, "unauthenticated")
    assert agent.get("runs").http == 200


def test_the_provider_is_then_told_to_ask_again(reviewer, directory, wait, client):
    wait(15)

    assert "prompt=login" in reviewer.client.get("/accounts/sso/").url
    assert "prompt=login" not in client.get("/accounts/sso/").url


def test_the_session_is_written_once_a_minute(reviewer, wait):
    written = []
    for _ in range(4):
        wait(0.51)
        written.append("sessionid" in reviewer.client.get("/api/v1/runs").cookies)

    assert written == [False, True, False, True]
