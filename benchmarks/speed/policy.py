"""A claim under 50 rules after a million actions, beside one under a single rule after none.

Each has a database and a web node of its own. `earlier_actions` says how the first is filled.
"""

import json
from collections.abc import Iterator
from contextlib import ExitStack, closing
from typing import Any

import httpx

from benchmarks.cluster import http_client
from benchmarks.speed.bench import Bench
from benchmarks.speed.databases import new_database
from benchmarks.speed.figures import Figure, interleaved

_FILLER = "benchmarks.speed.earlier_actions"
_WARM_UP = 10


def measure(bench: Bench) -> Iterator[Figure]:
    cluster, actions, rounds = bench.cluster, bench.sized(10**6, 5000), bench.sized(200, 30)
    with ExitStack() as stack:
        small = stack.enter_context(new_database(cluster, "one_rule"))
        key = small.inside(_FILLER, "under_one_rule()")
        large = stack.enter_context(new_database(cluster, "fifty_rules", like=small))
        in_window = large.inside(_FILLER, f"under_fifty_rules({actions})")
        agents = []
        for database in (small, large):
            database.settle()
            _, port = stack.enter_context(cluster.fresh_web(database.name, 1, **database.variables))
            agents.append(stack.enter_context(closing(http_client(port))))
            agents[-1].headers["Authorization"] = f"Bearer {key}"
        one, fifty = agents
        count = rounds + _WARM_UP
        contenders = {
            "one": _Claims(one, "refund", range(count)),
            "fifty": _Claims(fifty, "refund", range(count)),
            # The rules on records and warnings do not cover this name.
            "totals": _Claims(fifty, "refund_plainly", range(count, 2 * count)),
        }
        interleaved(contenders, _WARM_UP)
        taken = interleaved(contenders, rounds)
    work = f"A claim under 50 rules, after {actions:,} actions, {in_window:,} of them in one total"
    yield Figure(work, taken["fifty"], "one rule", taken["one"], at_most=1.5)
    work = "The same without the 8 rules on records and warnings"
    yield Figure(work, taken["totals"], "one rule", taken["one"])


class _Claims:
    """Each call claims a refund in a chat of its own, which was saved beforehand."""

    def __init__(self, agent: httpx.Client, name: str, users: range) -> None:
        self._agent, self._name = agent, name
        self._chats = [self._start(number) for number in users]

    def _start(self, number: int) -> tuple[str, dict[str, Any]]:
        order = {"order_id": f"W-{100000 + number}", "payee": f"P-{number}"}
        call = {"name": "get_order", "arguments": json.dumps({"order_id": order["order_id"]})}
        found = order | {"status": "delivered", "total": 40.25, "items": [{"sku": "A-1"}]}
        messages = [
            {"role": "user", "content": f"Please refund my order {order['order_id']}."},
            {"role": "assistant", "tool_calls": [{"id": "call-1", "function": call}]},
            {"role": "tool", "tool_call_id": "call-1", "content": json.dumps(found)},
            {"role": "assistant", "content": "That is $40.25. Shall I refund it?"},
            {"role": "user", "content": "Yes, please."},
        ]
        names = {"user_id": f"u-{number}", "run": f"{self._name}-{number}"}
        body = {**names, "input": {"messages": messages[:1]}, "tags": {"customer": f"C-{number}"}}
        started = self._agent.post("/api/v1/runs/resume", json=body).raise_for_status().json()
        saved = {**names, "lease": started["lease"], "state": {"messages": messages}}
        self._agent.post("/api/v1/checkpoints", json=saved).raise_for_status()
        params = order | {"amount": 40.25, "items": found["items"]}
        claim = {"lease": started["lease"], "key": "refund", "name": self._name, "params": params}
        return f"/api/v1/runs/{started['run']['run_id']}/actions", claim

    def __call__(self, number: int) -> None:
        path, claim = self._chats.pop()
        answer = self._agent.post(path, json=claim).raise_for_status().json()
        # A condition that could not be evaluated would have asked for a person.
        assert answer["status"] == "go", answer
