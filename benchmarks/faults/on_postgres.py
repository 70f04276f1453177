"""Faults for separate nodes on PostgreSQL and Redis."""

import random
import threading
import time
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait

from benchmarks.cluster import Cluster, http_client
from benchmarks.faults.agents import Saver, connect
from benchmarks.faults.saboteur import Processes, Saboteur
from benchmarks.nodes import Node, cap_files, wait_until

LONGEST_PAUSE_SECONDS = {"postgres": 7, "redis": 6, "web": 3, "lane": 2, "worker": 12, "beat": 40}
POSTGRES_KILLS_FOR_EACH_FULL_DISK = 15
# Less than a seal, so that one is cut off in the middle.
FILE_CAP_BYTES = 100
STALLED = """SELECT 1 FROM pg_stat_activity WHERE application_name = %s
    AND state = 'idle in transaction' AND backend_xid IS NOT NULL"""


class ClusterSaboteur(Saboteur):
    _target: Cluster

    def _web_processes(self) -> Processes:
        return [process for node in self._target.webs for process in node.processes()]

    def _kill_each(self) -> None:
        """All together, and then the two disks whose writes a cap on file size can fail."""
        cluster, chance = self._target, random.Random(self._seed + len(self.kills))
        for node in chance.sample(cluster.nodes, len(cluster.nodes)):
            time.sleep(chance.uniform(0, 0.4))
            self._kill(node)
        cluster.bring_up()
        self._fill_seals_disk()
        self._fill_database_disk()

    def _keep_killing(self, kills: int) -> None:
        """Each kind on a schedule of its own, none waiting for another."""
        enough = threading.Event()
        with ThreadPoolExecutor(len(LONGEST_PAUSE_SECONDS)) as pool:
            killers = [pool.submit(self._killer, k, kills, enough) for k in LONGEST_PAUSE_SECONDS]
            try:
                wait(killers, return_when=FIRST_EXCEPTION)
            finally:
                enough.set()
        for killer in killers:
            killer.result()

    def _killer(self, kind: str, kills: int, enough: threading.Event) -> None:
        chance = random.Random(f"{self._seed} {kind} {kills}")
        nodes = [node for node in self._target.nodes if _kind(node) == kind]
        while len(self.kills) < kills:
            self._await_work()
            if enough.wait(chance.uniform(0, LONGEST_PAUSE_SECONDS[kind])):
                return
            if kind == "lane":
                self._kill_a_lane(self._target.worker.processes(), chance)
                continue
            node = chance.choice(nodes)
            self._kill(node)
            if len(self.kills) >= kills:
                enough.set()
            node.bring_up()
            is_due = not self.kills.count(kind) % POSTGRES_KILLS_FOR_EACH_FULL_DISK
            if kind == "postgres" and is_due:
                self._fill_database_disk()
        enough.set()

    def _kill(self, node: Node) -> None:
        if node.kill():
            self._note_kill(_kind(node))
        else:
            # A Celery worker can, when Redis goes. It is started again like one that was killed.
            self.exits.append(_kind(node))

    def _freeze(self, kind: str) -> None:
        """It stays frozen until PostgreSQL has rolled its transactions back, and then goes on."""
        cluster = self._target
        cluster.bring_up()
        node = cluster.webs[0] if kind == "web" else cluster.worker
        other, waits = cluster.web_ports[1], []
        waypost = connect(other, cluster.key, self._told)
        bystander = Saver(f"bystander-{len(self.freezes)}", waypost, self._seed)
        with cluster.connect() as database, http_client(other) as http, waypost:

            def is_stalled() -> bool:
                return bool(database.execute(STALLED, [node.name]).fetchall())

            def is_caught() -> bool:
                if is_stalled():
                    # What it sent just before it stopped may still commit.
                    time.sleep(0.5)
                    return is_stalled()
                return False

            def others_go_on_until_it_is_over() -> bool:
                asked = time.monotonic()
                self._expect(http.get("/healthz").is_success, f"/healthz failed, {kind} frozen")
                self._expect(bystander.turn(), f"a save to another run failed, {kind} frozen")
                waits.append(time.monotonic() - asked)
                return not is_stalled()

            with self._frozen(node.processes(), is_caught) as began:
                self._proxy.taken_out = {cluster.web_ports[0]} if kind == "web" else set()
                wait_until(others_go_on_until_it_is_over, "a frozen node's transactions to end")
                seconds = time.monotonic() - began
                self._await_work()
        self._proxy.taken_out = set()
        self.freezes.append(
            f"{kind}: rolled back after {seconds:.0f} s; {len(waits)} probes with a save "
            f"on another node meanwhile, the slowest {max(waits):.1f} s"
        )
        self._await_a_seal()

    def _try_saving_while_full(self) -> None:
        """The database is on another disk."""
        self._await_work()

    def _fill_database_disk(self) -> None:
        """PostgreSQL exits once it can neither write its journal nor recover."""
        postgres = self._target.postgres
        self._await_work()
        cap_files(postgres.processes(), FILE_CAP_BYTES, postgres.user)
        wait_until(lambda: not postgres.running, "PostgreSQL's writes to fail")
        self.full_disks.append("postgres")
        postgres.bring_up()

    def _fill_seals_disk(self) -> None:
        worker, before = self._target.worker, self._seal_sizes().count(FILE_CAP_BYTES)
        cap_files(worker.processes(), FILE_CAP_BYTES)
        wait_until(lambda: self._seal_sizes().count(FILE_CAP_BYTES) > before, "a seal to fail")
        cap_files(worker.processes(), None)
        self.full_disks.append("seals")


def _kind(node: Node) -> str:
    return node.name.partition("-")[0]
