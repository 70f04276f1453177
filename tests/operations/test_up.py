import re
import signal
from contextlib import suppress

import httpx
import pytest
from django.db import OperationalError, connection

from tests.processes import alive, wait_until


def is_ready(server):
    with suppress(httpx.TransportError):
        return server.client().get("/readyz").status_code == 200
    return False


@pytest.mark.parametrize("path", ["/healthz", "/readyz"])
def test_the_probes_need_no_sign_in_and_take_any_host(shared_server, path):
    client = shared_server.client()
    stranger = {"Host": "node-7.example"}

    assert client.get(path, headers=stranger).json() == {"status": "ok"}
    assert client.get("/accounts/login/", headers=stranger).status_code == 400


@pytest.mark.django_db
def test_a_node_without_its_database_lives_but_is_not_ready(client):
    def fail(*query):
        raise OperationalError("the connection is closed")

    with connection.execute_wrapper(fail):
        assert client.get("/healthz").status_code == 200
        assert client.get("/readyz").status_code == 503
    assert client.get("/readyz").status_code == 200


def test_the_first_start_prints_a_link_and_later_ones_where_to_sign_in(unstarted_server):
    server = unstarted_server
    server.migrates_itself = True
    del server.environment["WAYPOST_URL"]
    server.start()

    [link] = re.findall(rf"^{server.url}/\S+$", server.log, re.MULTILINE)
    assert server.client().get(link).status_code == 200
    assert len(server.log.splitlines()) == 3

    assert server.run("first_run_link", WAYPOST_URL=server.url).stdout == f"{link}\n"

    server.populate("bank", people={"admin-1": ["admin"]})
    everything = server.descendants()
    assert server.stop(signal.SIGINT) == 0
    assert not any(map(alive, everything))

    server.start()
    assert server.log.endswith(f"Sign in at {server.url}/accounts/login/\n")


def test_a_child_that_dies_is_replaced_and_leaves_no_orphans(server):
    children = {name: server.child(name)[0] for name in ("web", "worker", "beat")}
    [grandchild] = children["web"].children()

    for child in children.values():
        child.kill()

    wait_until(lambda: all(server.child(name)[0] != old for name, old in children.items()))
    wait_until(lambda: not alive(grandchild), "the orphan to go")
    wait_until(lambda: is_ready(server), "the new web server")

    everything = server.descendants()
    assert server.stop() == 0
    assert not any(map(alive, everything))
    assert "Traceback" not in server.log


def test_killing_the_supervisor_ends_its_children_and_frees_the_port(server):
    everything = server.descendants()

    server.stop(signal.SIGKILL)

    wait_until(lambda: not any(map(alive, everything)), "the children to go")
    assert is_ready(server.start())


def test_a_port_in_use_is_refused_even_if_waypost_holds_it(shared_server):
    done = shared_server.run("up", f"--port={shared_server.port}", check=False)

    assert done.returncode == 1
    assert done.stderr.startswith(f"Port {shared_server.port} is in use.")


def test_listening_everywhere_without_a_url_says_what_to_set(unstarted_server):
    # The bad key ends the start before anything listens beyond this machine.
    variables = {"WAYPOST_URL": "", "WAYPOST_MASTER_KEY": "short"}

    done = unstarted_server.run("up", "--host=0.0.0.0", "--port=0", check=False, **variables)

    assert "set WAYPOST_URL" in done.stderr


def test_the_demo_refuses_a_folder_that_is_not_its_own(shared_server):
    real = shared_server.data_dir

    done = shared_server.run("up", "--demo", "--port=0", check=False, WAYPOST_DEMO_DIR=str(real))

    assert done.returncode == 1
    assert "not the demo's" in done.stderr
    assert not (real / "demo-marker").exists()
