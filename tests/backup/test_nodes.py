"""`recover` sees a node that has served nothing yet, under whichever role it runs."""

import subprocess
import sys
from contextlib import closing, contextmanager

import pytest

from tests.production.cluster import Cluster

IDLE_WEB_NODE = "import waypost.wsgi; print('ready', flush=True); input()"


@contextmanager
def idle_node(server):
    with subprocess.Popen(
        [sys.executable, "-c", IDLE_WEB_NODE],
        env=server.environment | {"DJANGO_SETTINGS_MODULE": "waypost.settings"},
        cwd=server.folder,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as node:
        try:
            assert node.stdout.readline() == b"ready\n"
            yield
        finally:
            node.kill()


def refusal_beside_an_idle_node(server, **variables):
    file = str(server.folder / "waypost.backup")
    with idle_node(server):
        server.run("backup", file)
        return server.run("recover", "--replace", file, check=False, **variables).stderr


def test_an_idle_node_is_seen(unstarted_server):
    assert "Stop every Waypost process" in refusal_beside_an_idle_node(unstarted_server)


@pytest.mark.production
def test_the_owner_sees_a_node_of_the_other_role(tmp_path):
    with closing(Cluster(tmp_path)) as cluster:
        cluster.make_database()
        as_owner = {"DATABASE_URL": cluster.database_url("owner")}
        cluster.run("migrate", **as_owner)

        said = refusal_beside_an_idle_node(cluster, **as_owner)

    assert "_app. Stop every Waypost process" in said
