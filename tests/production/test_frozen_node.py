from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psutil
import pytest

from tests.processes import wait_until

pytestmark = pytest.mark.production

SAVE = "/api/v1/checkpoints"
SESSIONS = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND "


@contextmanager
def frozen_inside(cluster, node, pool, save):
    """The save is made to wait for its run's lock, and gets it once its node is frozen."""
    parent = psutil.Process(cluster.nodes[node].pid)
    processes = [parent, *parent.children(recursive=True)]
    with cluster.connect("app") as holder, cluster.connect("app") as watcher:

        def some_session(condition):
            return watcher.execute(SESSIONS + condition).fetchone()

        try:
            with holder.transaction():
                holder.execute("SELECT 1 FROM checkpoints_run FOR UPDATE")
                answer = pool.submit(save)
                wait_until(lambda: some_session("wait_event_type = 'Lock'"), "the save to wait")
                for process in processes:
                    process.suspend()
            wait_until(lambda: some_session("state = 'idle in transaction'"), "the save to stall")
            yield answer
        finally:
            for process in processes:
                process.resume()


def test_a_node_that_freezes_inside_a_save_holds_up_only_that_run_and_only_for_a_while(cluster):
    first, second = (cluster.client(cluster.keys["steady"], on=[n]) for n in ("web-1", "web-2"))

    def save(client, run="stuck", key="retried"):
        body = {"user_id": "frozen", "run": run, "state": key}
        return client.post(SAVE, json=body, headers={"Idempotency-Key": key})

    assert save(first, key="before").json()["seq"] == 1
    with ThreadPoolExecutor(13) as pool:
        with frozen_inside(cluster, "web-1", pool, lambda: save(first)) as unanswered:
            retries = [pool.submit(save, second) for _ in range(12)]
            assert {retry.result().status_code for retry in retries} == {503}
            assert "Another request is using" in retries[0].result().json()["detail"]
            assert second.get("/healthz").status_code == 200
            assert save(second, "other", "other").status_code == 201

            stored = wait_until(lambda: save(second).json().get("seq"), "the run to be free")

        assert unanswered.result().status_code == 503
    assert stored == save(first).json()["seq"] == 2
