import time
from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from tests.accounts.provider import connect
from tests.accounts.steps import is_signed_in, last_entry
from waypost.settings import IDLE_MINUTES

WHY = "Nothing was opened or sent for 15 minutes."


@pytest.fixture
def wait(settings, reviewer):
    settings.IDLE_MINUTES = IDLE_MINUTES
    # The first request loads the middleware, which starts the clock at each sign-in.
    reviewer.client.get("/accounts/login/")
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


def test_after_the_timeout_an_old_sign_in_at_the_provider_does_not_count(
    reviewer, directory, wait, caplog
):
    connect(reviewer, directory, "s-1")
    wait(15)
    assert "max_age=60" in reviewer.client.get("/accounts/sso/").url

    for said, cause in [(time.time() - 8 * 3600, "28800 seconds old"), (None, "no auth_time")]:
        directory.in_id_token = {"auth_time": said}
        assert directory.arrive("s-1", reviewer.client).status_code == 401
        assert not is_signed_in(reviewer.client)
        assert cause in caplog.text
    assert last_entry(reviewer.row.stream_in(reviewer.tenant)).event == "person.sso_failed"

    directory.in_id_token = {}
    assert is_signed_in(directory.arrive("s-1", reviewer.client).client)


@pytest.mark.parametrize(("listed", "gets_in"), [(["sub"], True), (["sub", "auth_time"], False)])
def test_only_a_provider_that_says_it_has_no_auth_time_need_not_send_it(
    reviewer, directory, wait, listed, gets_in
):
    connect(reviewer, directory, "s-1")
    wait(15)
    directory.in_discovery = {"claims_supported": listed}

    directory.in_id_token = {"auth_time": time.time() - 8 * 3600}
    assert not is_signed_in(directory.arrive("s-1", reviewer.client).client)
    directory.in_id_token = {"auth_time": None}
    assert is_signed_in(directory.arrive("s-1", reviewer.client).client) is gets_in


def test_deleting_the_cookie_is_no_way_round_the_timeout(reviewer, directory, wait):
    directory.in_id_token = {"auth_time": time.time()}
    connect(reviewer, directory, "s-1")
    wait(20)

    sent_back = directory.arrive("s-1", next="/runs/")

    assert "prompt=login" in sent_back.url
    assert not is_signed_in(browser := sent_back.client)
    directory.in_id_token = {}
    assert browser.get(directory.authorize(sent_back.url, sub="s-1")).url == "/runs/"


def test_a_sign_in_at_the_provider_since_the_last_visit_needs_no_second(reviewer, directory, wait):
    connect(reviewer, directory, "s-1")
    wait(16 * 60)
    directory.in_id_token = {"auth_time": time.time() - 3 * 3600}

    assert is_signed_in(directory.arrive("s-1").client)


def test_a_switch_takes_a_fresh_sign_in_at_the_provider(reviewer, directory):
    directory.in_id_token = {"auth_time": time.time() - 8 * 3600}

    assert connect(reviewer, directory, "s-1").status_code == 401


def test_a_single_sign_on_ends_after_twelve_busy_hours(reviewer, directory, wait, settings):
    settings.IDLE_MINUTES = 8 * 60
    connect(reviewer, directory, "s-1")

    wait(6 * 60)
    assert is_signed_in(reviewer.client)
    wait(6 * 60)
    assert "lasts for 12 hours" in reviewer.client.get("/", follow=True).text
