"""How often wrong actions and right ones carry a warning, and what a long chat's review costs."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import httpx

from benchmarks.cluster import REVIEWERS, http_client, signed_in
from benchmarks.speed.bench import Bench
from benchmarks.speed.figures import Figure, interleaved, milliseconds
from checkpoints.content.grounds.shown import LABELS

_CHANGES_THE_WORLD = ("book_", "cancel_", "send_", "update_")


class _Chat:
    """One run, driven through the API as an agent without tags or summaries would."""

    def __init__(self, agent: httpx.Client, name: str) -> None:
        self._agent, self._names = agent, {"user_id": f"user-of-{name}", "run": name}
        started = _post(agent, "runs/resume", **self._names)
        self._run_id, self._lease = started["run"]["run_id"], started["lease"]

    def save(self, messages: list[Any]) -> None:
        state = {"messages": messages}
        _post(self._agent, "checkpoints", **self._names, lease=self._lease, state=state)

    def claim(self, key: str, name: str, params: Any) -> Any:
        body = {"lease": self._lease, "key": key, "name": name, "params": params}
        return _post(self._agent, f"runs/{self._run_id}/actions", **body)


def _post(http: httpx.Client, path: str, **body: Any) -> Any:
    return http.post(f"/api/v1/{path}", json=body).raise_for_status().json()


def measure(bench: Bench) -> Iterator[Figure]:
    port = bench.cluster.web_ports[0]
    with closing(http_client(port)) as agent, closing(signed_in(REVIEWERS[0], port)) as reviewer:
        agent.headers["Authorization"] = f"Bearer {bench.on_postgres.key}"
        if folder := os.environ.get("WAYPOST_TEST_DATA"):
            records = json.loads(Path(folder, "tau-airline", "runs.json").read_bytes())
            yield from _shares(agent, reviewer, records[: bench.sized(len(records), 3)])
        else:
            print("Warnings are not measured without WAYPOST_TEST_DATA.", file=sys.stderr)
        yield from _long_chat(agent, reviewer, bench.sized(3000, 60), bench.sized(30, 2))


def _shares(agent: httpx.Client, reviewer: httpx.Client, records: list[Any]) -> Iterator[Figure]:
    codes: dict[bool, list[set[str]]] = {False: [], True: []}
    for number, record in enumerate(records):
        for matches, found in _replay(agent, reviewer, f"warnings-{number}", record):
            codes[matches].append(found)
    for matches, actions in codes.items():
        group = f"actions that {'match' if matches else 'differ from'} the reference"
        warned = {"Any warning": sum(map(bool, actions))}
        warned |= {f"`{code}`": sum(code in each for each in actions) for code in LABELS}
        for position, (work, count) in enumerate(warned.items()):
            yield Figure(
                work,
                [count],
                group,
                [len(actions)],
                unit="",
                at_most=0.15 if matches and not position else None,
                at_least=0.40 if not matches and not position else None,
                is_share=True,
            )


def _replay(
    agent: httpx.Client, reviewer: httpx.Client, name: str, record: Any
) -> Iterator[tuple[bool, set[str]]]:
    """For each action, whether the reference has it, and its warnings while it was pending."""
    chat, messages = _Chat(agent, name), record["traj"]
    reference = [(each["name"], each["kwargs"]) for each in record["info"]["task"]["actions"]]
    for place, message in enumerate(messages):
        for call in (each["function"] for each in message.get("tool_calls") or ()):
            if not call["name"].startswith(_CHANGES_THE_WORLD):
                continue
            asked = call["name"], json.loads(call["arguments"])
            chat.save(messages[: place + 1])
            claim = chat.claim(f"call-{place}", *asked)
            action, review = f"actions/{claim['action_id']}", claim["review"]
            grounds = reviewer.get(f"/api/v1/{action}/grounds").raise_for_status().json()
            yield asked in reference, {each["code"] for each in grounds["warnings"]}
            decisions = f"reviews/{review['review_id']}/decisions"
            _post(reviewer, decisions, decision="approve", digest=review["digest"])
            chat.claim(f"call-{place}", *asked)
            result = messages[place + 1]["content"]
            outcome = {"error" if result.startswith("Error") else "result": result}
            _post(agent, f"{action}/result", ok="result" in outcome, **outcome)


def _long_chat(
    agent: httpx.Client, reviewer: httpx.Client, length: int, rounds: int
) -> Iterator[Figure]:
    pages: dict[str, str] = {}

    def view(size: str, number: int = 0) -> None:
        assert "The record: W-100001" in reviewer.get(pages[size]).raise_for_status().text

    # Each first view needs a new chat, which no reader and no background task has been through.
    first: dict[str, list[float]] = {"30": [], str(length): []}
    for number in range(1 + rounds // 5):
        for size, times in first.items():
            chat = _Chat(agent, f"review-{number}-of-{size}")
            chat.save([each for order in range(int(size) // 5) for each in _about_an_order(order)])
            claim = chat.claim("refund", "refund_order", {"order_id": "W-100001", "amount": 77.25})
            pages[size] = f"/reviews/{claim['review']['review_id']}/"
            times.append(milliseconds(partial(view, size)))
    taken = interleaved({size: partial(view, size) for size in pages}, rounds)
    work = f"The review of a chat of {length:,} messages"
    yield Figure(work, taken[str(length)], "30 messages", taken["30"], at_most=2)
    work = "Its first view, ahead of the background task"
    yield Figure(work, first[str(length)], "30 messages", first["30"])


def _about_an_order(number: int) -> list[Any]:
    order = {"order_id": f"W-{100000 + number}"}
    call = {"name": "get_order", "arguments": json.dumps(order)}
    found = order | {"status": "delivered", "total": 20 + number}
    return [
        {"role": "user", "content": f"What has become of my order {order['order_id']}?"},
        {"role": "assistant", "tool_calls": [{"id": f"call-{number}", "function": call}]},
        {"role": "tool", "tool_call_id": f"call-{number}", "content": json.dumps(found)},
        {"role": "assistant", "content": f"It was delivered, and came to ${found['total']}."},
        {"role": "user", "content": "Thank you. Please go ahead."},
    ]
