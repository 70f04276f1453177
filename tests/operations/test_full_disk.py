"""The data folder on a small file system of its own, which is then filled."""

import secrets
from contextlib import closing

import pytest

from benchmarks.small_disk import CannotMount, SmallDisk
from tests.cast import Reply
from tests.operations.scraping import TOKEN, Scrape
from tests.processes import PASSWORD, wait_until

CAUSE = "The disk of the data folder is full"
GROW = """
from django.db import connection
connection.cursor().execute("CREATE TABLE large AS SELECT randomblob(20000000)")
"""


@pytest.fixture
def disk(unstarted_server):
    try:
        with closing(SmallDisk(unstarted_server.data_dir, 32)) as disk:
            yield disk
    except CannotMount as refusal:
        pytest.skip(f"A tmpfs cannot be mounted here: {refusal}")


def save(client, size=10):
    body = {"user_id": 1, "state": secrets.token_hex(size)}
    return client.post("/api/v1/checkpoints", json=body)


def test_a_full_disk_is_named_and_the_server_carries_on_once_there_is_room(unstarted_server, disk):
    server = unstarted_server
    server.environment |= {
        "CELERY_BROKER_URL": "",
        "DATABASE_URL": "",
        "WAYPOST_METRICS_TOKEN": TOKEN,
        "WAYPOST_SEAL_EVERY_SECONDS": "1",
    }
    key = server.populate("bank", people={"ada": ["reviewer"]}, agents=["triage"])["triage"]
    agent, browser = server.start().client(key), server.client()
    web = server.child("web")

    with disk.full():
        unready = agent.get("/readyz")
        assert (unready.status_code, unready.json()["detail"]) == (503, f"{CAUSE}.")
        # More than the write-ahead log may still have room for.
        refused = save(agent, 6_000_000)
        assert Reply.of(refused).refusal == (503, "unavailable")
        assert CAUSE in refused.json()["detail"]
        browser.get("/accounts/login/")
        form = {"login": "ada", "password": PASSWORD}
        page = browser.post(
            "/accounts/login/", data=form, headers={"X-CSRFToken": browser.cookies["csrftoken"]}
        )
        assert (page.status_code, CAUSE in page.text) == (503, True)
        assert agent.get("/healthz").status_code == 200
        scrape = Scrape(agent)
        assert scrape.total("waypost_requests_total", status="503") == 2
        assert 'waypost_up{part="disk"} 0.0' in scrape.text
        command = server.run("shell", "--no-imports", "-c", GROW, check=False)
        assert (command.returncode, command.stderr.startswith(CAUSE)) == (1, True)
        wait_until(lambda: "SQLITE_FULL" in server.log, "the worker or beat to meet the full disk")

    assert agent.get("/readyz").status_code == 200
    assert save(agent).json()["seq"] == 1
    server.sign_in("ada")
    wait_until(lambda: not Scrape(agent).total("waypost_unsealed_seconds"), "the save's seal")
    assert server.child("web") == web
    server.run("verify_log")


@pytest.mark.production
def test_a_node_on_postgresql_is_not_ready_but_serves_what_reaches_it(unstarted_server, disk):
    key = unstarted_server.populate("bank", agents=["triage"])["triage"]
    agent = unstarted_server.start().client(key)

    with disk.full():
        assert save(agent).status_code == 201
        assert agent.get("/readyz").json()["detail"] == f"{CAUSE}."
    assert agent.get("/readyz").status_code == 200
