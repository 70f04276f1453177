"""Whether an evidence pack grows only with its chat, and the memory that a large one takes."""

import base64
import random
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import httpx

from benchmarks.cluster import TENANT, WAYPOST, Cluster, http_client, signed_in
from benchmarks.nodes import Node, peak_megabytes
from benchmarks.speed import prose
from benchmarks.speed.bench import Bench
from benchmarks.speed.figures import Figure

_MOST_MEGABYTES = 300
_MESSAGE_CHARACTERS = 6200
# The larger makes a state of 16 MB.
_SCAN_MEGABYTES = (1, 12)
# Prints the peak memory of a command, in KiB.
_PEAK = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def measure(bench: Bench) -> Iterator[Figure]:
    cluster, saves = bench.cluster, bench.sized(300, 8)
    port, name = cluster.web_ports[0], cluster.inside("benchmarks.cast", "revealer('auditing')")
    with closing(http_client(port)) as agent, closing(signed_in(name, port)) as exporter:
        agent.headers["Authorization"] = f"Bearer {bench.on_postgres.key}"
        short, long = _chat(agent, saves // 4), _chat(agent, saves)
        scans = {size: _scans(agent, bench.sized(240 // size, 1), size) for size in _SCAN_MEGABYTES}
        cluster.inside("benchmarks.cast", "wait_until_indexed()")

        _export(exporter, short)
        jobs = [_export(exporter, run_id) for run_id in (short, long)]
        sizes = [len(exporter.get(path).raise_for_status().content) / 10**6 for path, _ in jobs]
        work, peer = f"A revealed pack of a chat of {saves} saves", f"{saves // 4} saves"
        yield Figure(work, [sizes[1]], peer, [sizes[0]], "MB", at_most=5)
        yield Figure("Its time", [jobs[1][1]], peer, [jobs[0][1]], "s", at_most=6)

        for megabytes, run_id in scans.items():
            # A new worker has not the peak that its earlier work left.
            cluster.worker.kill()
            cluster.worker.bring_up()
            path, _ = _export(exporter, run_id)
            yield from _peaks(cluster, name, path, f"in images of {megabytes} MB")


def _peaks(cluster: Cluster, name: str, path: str, shape: str) -> Iterator[Figure]:
    file, peaks = cluster.folder / "pack.zip", {"the worker": _peak(cluster.worker)}
    peaks["the web process"] = _download(cluster, name, path, file)
    peaks["`verify_evidence`"] = _verify(cluster, file)
    for where, peak in peaks.items():
        work = f"A pack of {file.stat().st_size / 10**6:.0f} MB, {shape}: peak memory in {where}"
        yield Figure(work, [peak], "the limit", [_MOST_MEGABYTES], "MB", at_most=1)


def _save(agent: httpx.Client, run: str, state: Any) -> str:
    body = {"user_id": "exported", "run": run, "state": state}
    return str(agent.post("/api/v1/checkpoints", json=body).raise_for_status().json()["run_id"])


def _chat(agent: httpx.Client, saves: int) -> str:
    chance, messages = random.Random(saves), []
    for number in range(saves):
        text = prose.text(chance, _MESSAGE_CHARACTERS)
        messages.append({"role": ("user", "assistant")[number % 2], "content": text})
        run_id = _save(agent, f"chat of {saves}", {"messages": messages})
    return run_id


def _scans(agent: httpx.Client, count: int, megabytes: int) -> str:
    """Each state is an image, which neither compresses nor repeats another."""
    chance = random.Random(megabytes)
    for _ in range(count):
        image = base64.b64encode(b"\x89PNG\r\n\x1a\n" + chance.randbytes(megabytes * 10**6))
        state = {"scan": f"data:image/png;base64,{image.decode()}"}
        run_id = _save(agent, f"scans of {megabytes} MB", state)
    return run_id


def _export(exporter: httpx.Client, run_id: str) -> tuple[str, float]:
    """The pack's path, and the seconds that it took."""
    started, request = time.perf_counter(), {"reveal": True, "reason": "Speed"}
    job = exporter.post(f"/api/v1/runs/{run_id}/exports", json=request).raise_for_status().json()
    path = f"/api/v1/jobs/{job['job_id']}"
    while not job["download_url"]:
        assert job["status"] != "failed", job["error"]
        time.sleep(0.05)
        job = exporter.get(path).raise_for_status().json()
    return f"{path}/pack", time.perf_counter() - started


def _download(cluster: Cluster, name: str, path: str, file: Path) -> float:
    with (
        cluster.fresh_web("web-packs") as (node, port),
        closing(signed_in(name, port)) as exporter,
        exporter.stream("GET", path) as answer,
        file.open("wb") as written,
    ):
        # A server that did not wait for its reader would gather the pack in memory meanwhile.
        time.sleep(3)
        written.writelines(answer.raise_for_status().iter_bytes())
        return _peak(node)


def _verify(cluster: Cluster, file: Path) -> float:
    key = cluster.waypost("verifier_key", f"--tenant={TENANT}").stdout.strip()
    command = [sys.executable, "-c", _PEAK, *WAYPOST, "verify_evidence", str(file), "--key", key]
    done = subprocess.run(command, env=cluster.environment, capture_output=True, check=True)
    return int(done.stdout.split()[-1]) * 1024 / 10**6


def _peak(node: Node) -> float:
    return max(peak_megabytes(process.pid) for process in node.processes())
