"""Kills and full disks under a workload, and then the check."""

import dataclasses
import json
import random
import threading
import time
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import closing

from benchmarks.cluster import Cluster
from benchmarks.faults.checker import check
from benchmarks.faults.history import Stored, Told
from benchmarks.faults.proxy import Proxy
from benchmarks.faults.workload import Workload, taking_turns
from benchmarks.nodes import Node, Stuck, free_ports, wait_until

# So that kills land in sealing, and lost jobs come round sooner.
BRISK = {"WAYPOST_SEAL_EVERY_SECONDS": "2", "WAYPOST_JOB_STALE_AFTER_SECONDS": "3"}
SHARE_OF_ANSWERS_DROPPED = 0.1
LONGEST_PAUSE_SECONDS = {"postgres": 7, "redis": 6, "web": 3, "worker": 6, "beat": 40}
POSTGRES_KILLS_FOR_EACH_FULL_DISK = 15
# Less than a seal, so that one is cut off in the middle.
FILE_CAP_BYTES = 100


class Saboteur:
    def __init__(self, cluster: Cluster, told: Told, seed: int) -> None:
        self._cluster, self._told, self._seed = cluster, told, seed
        self._enough = threading.Event()
        self.kills: list[str] = []
        self.exits: list[str] = []
        self.full_disks: list[str] = []

    def strike_until(self, kills: int) -> None:
        """Each kind of fault once, and then kills of each kind, none waiting for another."""
        cluster, chance = self._cluster, random.Random(self._seed)
        self._await_work()
        for node in chance.sample(cluster.nodes, len(cluster.nodes)):
            time.sleep(chance.uniform(0, 0.4))
            self._kill(node, kills)
        cluster.bring_up()
        self._fill_seals_disk()
        self._fill_database_disk()
        with ThreadPoolExecutor(len(LONGEST_PAUSE_SECONDS)) as pool:
            lanes = [pool.submit(self._keep_killing, kind, kills) for kind in LONGEST_PAUSE_SECONDS]
            try:
                wait(lanes, return_when=FIRST_EXCEPTION)
            finally:
                self._enough.set()
        for lane in lanes:
            lane.result()
        cluster.bring_up()

    def _keep_killing(self, kind: str, kills: int) -> None:
        chance = random.Random(f"{self._seed} {kind}")
        nodes = [node for node in self._cluster.nodes if _kind(node) == kind]
        while not self._enough.is_set():
            self._await_work()
            if self._enough.wait(chance.uniform(0, LONGEST_PAUSE_SECONDS[kind])):
                return
            node = chance.choice(nodes)
            self._kill(node, kills)
            node.bring_up()
            if (
                kind == "postgres"
                and not self.kills.count(kind) % POSTGRES_KILLS_FOR_EACH_FULL_DISK
            ):
                self._fill_database_disk()

    def _kill(self, node: Node, kills: int) -> None:
        if not node.kill():
            # A Celery worker can, when Redis goes. It is started again like one that was killed.
            self.exits.append(_kind(node))
            return
        self.kills.append(_kind(node))
        if len(self.kills) % 20 == 0:
            print(f"{len(self.kills)} kills, {len(self._told.saves):,} saves", flush=True)
        if len(self.kills) >= kills:
            self._enough.set()

    def _await_work(self) -> None:
        """A kill proves little unless clients are being served when it lands."""
        enough = len(self._told.saves) + 3
        wait_until(lambda: len(self._told.saves) >= enough, "saves to be taken again")

    def _fill_database_disk(self) -> None:
        """PostgreSQL exits once it can neither write its journal nor recover."""
        postgres = self._cluster.postgres
        self._await_work()
        postgres.cap_files(FILE_CAP_BYTES)
        wait_until(lambda: not postgres.running, "PostgreSQL's writes to fail")
        self.full_disks.append("postgres")
        postgres.bring_up()

    def _fill_seals_disk(self) -> None:
        def cut_seals() -> int:
            seals = self._cluster.folder.glob("data/seals/**/*.seal")
            return sum(seal.stat().st_size == FILE_CAP_BYTES for seal in seals)

        before = cut_seals()
        self._cluster.worker.cap_files(FILE_CAP_BYTES)
        wait_until(lambda: cut_seals() > before, "a seal's write to fail")
        self._cluster.worker.cap_files(None)
        self.full_disks.append("seals")


def _kind(node: Node) -> str:
    return node.name.partition("-")[0]


def run_crashes(cluster: Cluster, kills: int, seed: int) -> list[str]:
    """Print the figures, leave `history.json` in the cluster's folder, and return the findings."""
    cluster.bring_up()
    [port] = free_ports(1)
    with closing(Proxy(port, cluster.web_ports, seed)) as proxy:
        workload = Workload(port, cluster.key, seed)
        told = workload.told
        saboteur = Saboteur(cluster, told, seed)
        try:
            proxy.share_to_drop = SHARE_OF_ANSWERS_DROPPED
            with taking_turns(workload.pauses, told):
                saboteur.strike_until(kills)
                wait_until(lambda: proxy.dropped and workload.has_tried_everything(), "more work")
            proxy.share_to_drop = 0
            workload.clear_up()
        except Stuck as stuck:
            told.surprises.append(str(stuck))
    for node in (*cluster.webs, cluster.worker, cluster.beat):
        node.kill()
    stored = Stored(**cluster.inside("benchmarks.faults.tables", "stored()"))
    if (verified := cluster.waypost("verify_log")).returncode:
        stored.damage = verified.stdout + verified.stderr
    history = {"told": dataclasses.asdict(told), "stored": dataclasses.asdict(stored)}
    (cluster.folder / "history.json").write_text(json.dumps(history))
    print(
        f"Kills: {len(saboteur.kills)} ({_listed(saboteur.kills)})",
        f"Had exited by themselves: {_listed(saboteur.exits) or 'none'}",
        f"Full disks: {_listed(saboteur.full_disks)}",
        f"Answers: {len(proxy.dropped):,} dropped, {len(proxy.cut_short):,} cut short by a kill",
        f"Checkpoints: {len(told.saves):,} saves acknowledged, {len(stored.checkpoints):,} stored",
        f"Actions: {len(stored.actions):,} released, {len(told.deeds):,} carried out",
        f"People: {len(told.decisions):,} decisions, {len(told.stops):,} stops",
        f"Jobs: {_listed(stored.jobs.values())}",
        verified.stdout.strip(),
        sep="\n",
    )
    return check(told, stored)


def _listed(names: Iterable[str]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in Counter(names).most_common())
