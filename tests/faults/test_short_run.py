"""`make faults` at its shortest, on a PostgreSQL and a Redis of its own."""

import json
import tempfile
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from benchmarks.cluster import Cluster, Embedded, http_client
from benchmarks.faults.agents import connect
from benchmarks.faults.checker import check
from benchmarks.faults.crashes import BRISK, run_crashes
from benchmarks.faults.history import Stored, Told
from benchmarks.faults.recovery import run_recovery

pytestmark = pytest.mark.production

# So that a freeze is over sooner.
IMPATIENT = {"PGOPTIONS": "-c idle_in_transaction_session_timeout=4s"}


@pytest.fixture(scope="module")
def cluster():
    # PostgreSQL's user may not enter pytest's own folders.
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Cluster(Path(folder), **BRISK, **IMPATIENT)) as cluster,
    ):
        # The nodes keep it. A migration may pause for longer.
        del cluster.environment["PGOPTIONS"]
        cluster.install()
        yield cluster


def test_nothing_is_lost_when_processes_are_killed_or_frozen_and_writes_fail(cluster):
    assert run_crashes(cluster, disk=None, kills=len(cluster.nodes), seed=1) == []

    history = json.loads((cluster.folder / "history.json").read_text())
    told, stored = Told(**history["told"]), Stored(**history["stored"])
    stored.checkpoints.clear()
    lost = [finding for finding in check(told, stored) if finding.startswith("checkpoint lost")]
    kept = [save for save in told.saves if not save["run"].startswith("leaver")]
    assert len(lost) == len(kept) > 0


def test_nothing_goes_out_again_unannounced_after_a_recovery_on_sqlite(tmp_path):
    with closing(Embedded(tmp_path, **BRISK)) as embedded:
        embedded.install()

        assert run_recovery(embedded, releases=3, seed=1) == []


def test_an_idle_server_goes_on_after_postgresql_restarts(cluster):
    [web, _], [port, _] = cluster.webs, cluster.web_ports
    cluster.bring_up(web)
    processes = web.processes()
    with connect(port, cluster.key, Told()) as waypost:
        waypost.save("idle", "before", run="idle")
        cluster.postgres.kill()
        cluster.postgres.bring_up()

        assert waypost.save("idle", "after", run="idle").seq == 2
    assert web.processes() == processes


def test_a_busy_server_notices_at_once_that_its_connections_were_ended(cluster):
    cluster.bring_up(cluster.webs[0])
    end_them = """SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity
        WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()"""
    with (
        http_client(cluster.web_ports[0]) as http,
        psycopg.connect(cluster.environment["DATABASE_URL"], autocommit=True) as database,
    ):
        for _ in range(3):
            assert http.get("/readyz").status_code == 200
            assert database.execute(end_them).fetchall()
