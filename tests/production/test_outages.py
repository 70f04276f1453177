import json
import signal
import socket

import pytest

from tests.operations.scraping import Scrape
from tests.processes import TIMEOUT_SECONDS, wait_until
from tests.production.cluster import WORKERS

pytestmark = pytest.mark.production


def test_agents_save_while_redis_is_down_and_each_part_shows_as_it_returns(cluster):
    operator, agent = cluster.sign_in("admin-1"), cluster.client(cluster.keys["steady"])

    def working():
        return Scrape(operator).working() & {"broker", "worker", "beat"}

    cluster.kill("redis", *cluster.nodes.keys() & {*WORKERS, "beat"})

    for _ in range(4):
        assert agent.post("/api/v1/checkpoints", json={"user_id": 1, "state": 1}).status_code == 201
    page = operator.get("/operator/status/").text
    assert "Redis takes no messages" in page
    assert page.count("Unknown") == 2
    with pytest.raises(AssertionError, match="could not sign in: 503"):
        cluster.sign_in("reviewer-1")

    cluster.start("redis")
    wait_until(lambda: working() == {"broker"}, "the broker alone")
    cluster.start("beat")
    wait_until(lambda: working() == {"broker", "beat"}, "beat")
    cluster.start("worker-1")
    wait_until(lambda: working() == {"broker", "beat", "worker"}, "the worker")

    for name in ("beat", "worker-1"):
        cluster.nodes[name].terminate()
        assert cluster.nodes[name].wait(TIMEOUT_SECONDS) == 0
    lines = [json.loads(line) for line in cluster.log.splitlines() if line.startswith("{")]
    assert any("until Redis is back" in line["message"] for line in lines)


def test_a_request_in_flight_completes_when_its_node_is_told_to_stop(cluster):
    key, body = cluster.keys["steady"], b'{"user_id": "in flight", "state": 7}'
    head = (
        f"POST /api/v1/checkpoints HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {key}\r\n"
        f"Content-Length: {len(body)}\r\nExpect: 100-continue\r\n\r\n"
    )
    with (
        socket.create_connection(("127.0.0.1", cluster.ports["web-2"]), TIMEOUT_SECONDS) as line,
        line.makefile("rb") as answer,
    ):
        line.sendall(head.encode())
        # The server asks for the body only once Waypost reads it.
        assert b" 100 " in answer.readline() + answer.readline()

        cluster.nodes["web-2"].send_signal(signal.SIGTERM)
        wait_until(lambda: not cluster.listens("web-2"), "the node to stop listening")
        line.sendall(body)

        assert b" 201 " in answer.readline()
    assert cluster.nodes["web-2"].wait(TIMEOUT_SECONDS) == 0
    runs = cluster.client(key, on=["web-1"]).get("/api/v1/runs").json()["results"]
    assert "in flight" in [run["user_id"] for run in runs]
