"""What one caller's heavy work costs another, and what a Waypost costs that has nothing to do."""

import json
import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from tempfile import mkdtemp

import httpx

from benchmarks.cluster import REVIEWERS, Embedded, Installation, http_client, signed_in
from benchmarks.nodes import Node, peak_megabytes, wait_until
from benchmarks.speed import prose
from benchmarks.speed.bench import Bench
from benchmarks.speed.figures import Figure, milliseconds

_SAVE = "/api/v1/checkpoints"
_PACKS = 4
_SAVES_AT_ONCE = 8
_MEBIBYTE = 1024 * 1024


def measure_rollbacks(bench: Bench) -> Iterator[Figure]:
    work = "A rollback while another tenant exports four packs"
    yield _rollbacks(bench, bench.cluster, work)
    with _embedded(bench) as embedded:
        yield _rollbacks(bench, embedded, "The same on SQLite")


def _rollbacks(bench: Bench, site: Installation, work: str) -> Figure:
    port, count = site.web_ports[0], bench.sized(20, 2)
    exporter_key = site.inside("benchmarks.cast", "exporting_tenant()")
    with (
        closing(_agent(port, site.key)) as agent,
        closing(_agent(port, exporter_key)) as exported,
        closing(signed_in(REVIEWERS[0], port)) as reviewer,
        closing(signed_in("exporter", port)) as exporter,
    ):
        idle = [_roll_back(agent, reviewer, f"idle {n}") for n in range(count + 1)][1:]
        for number in range(bench.sized(40, 1)):
            state = _state(number, bench.sized(_MEBIBYTE, 10_000))
            _save(exported, f"chat {number // 4}", state)

        request = {"user_id": "lanes", "reveal": True, "reason": "An inspection"}
        packs: list[str] = []
        busy = []
        for number in range(count):
            packs = [pack for pack in packs if not _is_done(exporter, pack)]
            while len(packs) < _PACKS:
                asked = exporter.post("/api/v1/tenants/exporting/exports", json=request)
                packs.append(asked.raise_for_status().json()["job_id"])
            busy.append(_roll_back(agent, reviewer, f"busy {number}"))
        for pack in packs:
            exporter.post(f"/api/v1/jobs/{pack}/cancellation", json={})
    return Figure(work, busy, "idle", idle, at_most=2)


def _roll_back(agent: httpx.Client, reviewer: httpx.Client, run: str) -> float:
    """From asking for it until its job is seen to be done."""
    first, _ = (_save(agent, run, b"%d" % step) for step in range(2))
    # The embedded broker is polled, so the requests must not fall into step with it.
    time.sleep(0.3 + int.from_bytes(os.urandom(1)) / 1000)

    def roll_back() -> None:
        body = {"checkpoint_id": first["checkpoint_id"], "reason": "Do it again"}
        asked = reviewer.post(f"/api/v1/runs/{first['run_id']}/rollbacks", json=body)
        job = asked.raise_for_status().json()["job_id"]
        wait_until(lambda: _is_done(reviewer, job), "the rollback", pause=0.02)

    return milliseconds(roll_back)


def _is_done(person: httpx.Client, job_id: str) -> bool:
    job = person.get(f"/api/v1/jobs/{job_id}").raise_for_status().json()
    assert job["status"] != "failed", job
    return bool(job["status"] == "done")


def measure_large_saves(bench: Bench) -> Iterator[Figure]:
    cluster, size = bench.cluster, bench.sized(16 * _MEBIBYTE, 10_000)
    other_key, *keys = cluster.inside("benchmarks.cast", f"more_agents({_SAVES_AT_ONCE + 1})")
    text = _state("large", size - 100)
    with (
        cluster.fresh_web("web-large") as (node, port),
        closing(_agent(port, other_key)) as other,
    ):

        def small_save() -> float:
            time.sleep(0.05)
            return milliseconds(lambda: _save(other, "small", b"1"))

        def large_save(key: str, number: int) -> None:
            with closing(_agent(port, key)) as agent:
                _save(agent, f"large {number}", b"[%d,%s]" % (number, text))

        idle = [small_save() for _ in range(bench.sized(30, 2))]
        beside = _while_all_save([keys[0]] * _SAVES_AT_ONCE, large_save, small_save)
        work = "Another agent's save while one makes eight of 16 MiB at once"
        yield Figure(work, beside, "idle", idle)
        yield Figure("The slowest of them", [max(beside)], "the limit", [1000], at_most=1)
        work = "The web process's peak memory meanwhile"
        yield Figure(work, [_peak(node)], "the limit", [700], "MB", at_most=1)
        _while_all_save(keys, large_save, small_save)
        work = "The same, if eight agents make one each"
        yield Figure(work, [_peak(node)], "the limit", [700], "MB", at_most=1)


def _while_all_save(
    keys: list[str], save: Callable[[str, int], None], probe: Callable[[], float]
) -> list[float]:
    with ThreadPoolExecutor(len(keys)) as pool:
        saves = [pool.submit(save, key, number) for number, key in enumerate(keys)]
        taken = [probe()]
        while not all(each.done() for each in saves):
            taken.append(probe())
    for each in saves:
        each.result()
    return taken


def measure_idle(bench: Bench) -> Iterator[Figure]:
    """A whole minute, so that every task but the hourly ones falls into it."""
    seconds = bench.sized(60, 1)
    with _embedded(bench) as embedded:
        # The first minute has the day's verification, and each task's imports.
        time.sleep(bench.sized(75, 0))
        before = _used(embedded.up)
        time.sleep(seconds)
        processor, written = (
            (after - start) / seconds
            for start, after in zip(before, _used(embedded.up), strict=True)
        )
    work = "An idle `waypost up`: its share of a core"
    yield Figure(work, [100 * processor], "the limit", [2], "%", at_most=1)
    a_day = written * 24 * 3600 / 1e9
    yield Figure("What it writes in a day", [a_day], "the limit", [1], "GB", at_most=1)


def _used(node: Node) -> tuple[float, int]:
    """Seconds of processor, and bytes that were bound for the disk, over all of its processes."""
    processes = node.processes()
    return (
        sum(sum(process.cpu_times()[:2]) for process in processes),
        sum(process.io_counters().write_bytes for process in processes),
    )


@contextmanager
def _embedded(bench: Bench) -> Iterator[Embedded]:
    with closing(Embedded(Path(mkdtemp(dir=bench.cluster.folder)))) as embedded:
        embedded.install()
        embedded.bring_up()
        yield embedded


def _agent(port: int, key: str) -> httpx.Client:
    http = http_client(port)
    http.headers["Authorization"] = f"Bearer {key}"
    return http


def _state(seed: object, size: int) -> bytes:
    """A list of messages that is just under the size."""
    text = json.dumps(list(islice(prose.messages(seed), size // 900 + 1))).encode()
    return text[: text.rindex(b', {"role"', 0, size)] + b"]"


def _save(agent: httpx.Client, run: str, state: bytes) -> dict[str, str]:
    """It comes again when it is told to, as the client does."""
    body = b'{"user_id": "lanes", "run": "%s", "state": %s}' % (run.encode(), state)
    while (answer := agent.post(_SAVE, content=body)).status_code == httpx.codes.TOO_MANY_REQUESTS:
        time.sleep(int(answer.headers["Retry-After"]))
    saved: dict[str, str] = answer.raise_for_status().json()
    return saved


def _peak(node: Node) -> float:
    return max(peak_megabytes(process.pid) for process in node.processes())
