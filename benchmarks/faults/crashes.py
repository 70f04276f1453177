"""Kills, freezes and full disks under a workload, and then the check."""

import dataclasses
import json
from collections import Counter
from collections.abc import Iterable
from contextlib import closing

from benchmarks.cluster import TENANT, Cluster, Installation
from benchmarks.faults.checker import STAYER, check
from benchmarks.faults.history import Stored, Told
from benchmarks.faults.on_postgres import ClusterSaboteur
from benchmarks.faults.on_sqlite import EmbeddedSaboteur
from benchmarks.faults.proxy import Proxy
from benchmarks.faults.workload import Workload, taking_turns
from benchmarks.nodes import Stuck, free_ports, wait_until
from benchmarks.small_disk import SmallDisk

# So that kills land in sealing, and lost jobs come round sooner.
BRISK = {"WAYPOST_SEAL_EVERY_SECONDS": "2", "WAYPOST_JOB_STALE_AFTER_SECONDS": "3"}
SHARE_OF_ANSWERS_DROPPED = 0.1


def run_crashes(target: Installation, disk: SmallDisk | None, kills: int, seed: int) -> list[str]:
    """Print the figures and return the findings. `disk` is the one that the data folder is on."""
    target.bring_up()
    [port] = free_ports(1)
    with closing(Proxy(port, target.web_ports, seed)) as proxy:
        workload = Workload(port, target.key, seed)
        told = workload.told
        verifier_key = target.waypost("verifier_key", f"--tenant={TENANT}").stdout.strip()
        workload.add_graphs_exports_and_erasures(verifier_key)
        kind = ClusterSaboteur if isinstance(target, Cluster) else EmbeddedSaboteur
        saboteur = kind(target, disk, proxy, told, seed)
        try:
            proxy.share_to_drop = SHARE_OF_ANSWERS_DROPPED
            with taking_turns(workload.pauses, told):
                saboteur.strike_until(kills)
                wait_until(lambda: proxy.dropped and workload.has_tried_everything(), "more work")
            proxy.share_to_drop = 0
            workload.clear_up()
        except Stuck as stuck:
            told.surprises.append(str(stuck))
    stored = stop_and_read(target, told)
    print(
        f"Kills: {len(saboteur.kills)} ({_listed(saboteur.kills)})",
        f"Had exited by themselves: {_listed(saboteur.exits) or 'none'}",
        *(f"Frozen {freeze}" for freeze in saboteur.freezes),
        f"Full disks: {_listed(saboteur.full_disks) or 'none'}",
        f"Answers: {len(proxy.dropped):,} dropped, {len(proxy.cut_short):,} cut short by a fault",
        f"Checkpoints: {len(told.saves):,} saves acknowledged, {len(stored.checkpoints):,} stored",
        f"Differences: {_listed(told.differences)}",
        f"Graphs: {len(told.steps):,} steps acknowledged, {len(told.tool_runs):,} gated calls",
        f"Records: {len(told.packs):,} packs checked, {len(told.erasures):,} users erased",
        f"Actions: {len(stored.actions):,} released, {len(told.deeds):,} carried out",
        f"People: {len(told.decisions):,} decisions, {len(told.stops):,} stops",
        f"Jobs: {_listed(stored.jobs.values())}",
        sep="\n",
    )
    return check(told, stored)


def stop_and_read(target: Installation, told: Told) -> Stored:
    """Also leaves both sides in the installation's folder, as `history.json`."""
    target.kill_servers()
    leavers = [erasure["user_id"] for erasure in told.erasures]
    stored = Stored(**target.inside("benchmarks.faults.tables", f"stored({[STAYER, *leavers]})"))
    if (verified := target.waypost("verify_log")).returncode:
        stored.damage = verified.stdout + verified.stderr
    print(verified.stdout.strip())
    history = {"told": dataclasses.asdict(told), "stored": dataclasses.asdict(stored)}
    (target.folder / "history.json").write_text(json.dumps(history))
    return stored


def _listed(names: Iterable[str]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in Counter(names).most_common())
