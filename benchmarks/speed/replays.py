"""Whether a replay's cost grows only with its cases."""

import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from typing import Any

import httpx

from benchmarks.cluster import TENANT, http_client, signed_in
from benchmarks.speed.bench import Bench
from benchmarks.speed.figures import Figure, milliseconds

_POLL_SECONDS = 0.1


def measure(bench: Bench) -> Iterator[Figure]:
    port, few = bench.cluster.web_ports[0], bench.sized(100, 2)
    many, asker = few * 10, bench.cluster.inside("benchmarks.cast", "revealer()")
    with closing(http_client(port)) as agent, closing(signed_in(asker, port)) as reviewer:
        agent.headers["Authorization"] = f"Bearer {bench.on_postgres.key}"
        actions = [_refund(agent, number) for number in range(many)]
        # The worker first indexes the new runs, and both sizes must find the same quiet machine.
        bench.cluster.inside("benchmarks.cast", "wait_until_indexed()")
        seconds: dict[int, list[float]] = {few: [], many: []}
        for size in (few, many, few, few):
            seconds[size].append(
                milliseconds(partial(_replay, reviewer, port, actions[:size])) / 1000
            )
    work = f"A replay of {many:,} cases"
    yield Figure(work, seconds[many], f"{few:,} cases", seconds[few], unit="s", at_most=12)


def _refund(agent: httpx.Client, number: int) -> str:
    """A chat whose refund waits for a reviewer. Returns the action's id."""
    names = {"user_id": f"replayed-{number}", "run": "chat"}
    messages = [{"role": "user", "content": f"Please refund my order W-{100000 + number}."}]
    started = _post(agent, "runs/resume", **names, input={"messages": messages})
    return str(_claim(agent, started).raise_for_status().json()["action_id"])


def _replay(reviewer: httpx.Client, port: int, action_ids: list[str]) -> None:
    started = _post(reviewer, f"tenants/{TENANT}/replays", action_ids=action_ids, reason="Speed")
    with closing(http_client(port)) as candidate:
        candidate.headers["Authorization"] = f"Bearer {started['key']}"
        path = f"/api/v1/replays/{started['replay_id']}"
        while _get(candidate, path)["status"] == "preparing":
            time.sleep(_POLL_SECONDS)
        while cases := _get(candidate, f"{path}/cases?pending=true")["results"]:
            for case in cases:
                fork = _post(candidate, "runs/resume", user_id=case["user_id"], run=case["run"])
                assert _claim(candidate, fork).json()["code"] == "dry_run"
                _post(candidate, f"runs/{case['fork_run_id']}/finish", outcome="finished")
        assert _get(candidate, path)["counts"]["same"] == len(action_ids)


def _claim(http: httpx.Client, resumed: Any) -> httpx.Response:
    body = {"lease": resumed["lease"], "key": "refund", "name": "refund", "params": {"amount": 40}}
    return http.post(f"/api/v1/runs/{resumed['run']['run_id']}/actions", json=body)


def _get(http: httpx.Client, path: str) -> Any:
    return http.get(path).raise_for_status().json()


def _post(http: httpx.Client, path: str, **body: Any) -> Any:
    return http.post(f"/api/v1/{path}", json=body).raise_for_status().json()
