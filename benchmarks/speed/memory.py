"""A fresh web worker's peak resident memory while it saves states of the largest size.

Each request carries the whole state, which costs the server the most.
"""

import hashlib
import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice

from benchmarks.cluster import http_client
from benchmarks.nodes import Node, peak_megabytes
from benchmarks.speed import prose
from benchmarks.speed.bench import Bench
from benchmarks.speed.figures import Figure

_MOST_MEGABYTES = 400
_CLIENTS_AT_ONCE = 8


def measure(bench: Bench) -> Iterator[Figure]:
    size, saves = bench.sized(16 * 1024 * 1024, 100_000), bench.sized(1000, 10)
    history, key = _history(size), bench.cluster.key

    with bench.cluster.fresh_web("web-memory") as (node, port):
        _save(port, key, "alone", history, size, saves // 10)
        early = _peak(node)
        _save(port, key, "alone", history, size, saves - saves // 10)
        late = _peak(node)
        work = f"A web worker's peak memory over {saves:,} saves of 16 MiB"
        yield Figure(work, [late], "the limit", [_MOST_MEGABYTES], "MB", at_most=1)
        yield Figure(
            "The same", [late], f"over the first {saves // 10}", [early], "MB", at_most=1.1
        )

        with ThreadPoolExecutor(_CLIENTS_AT_ONCE) as pool:
            clients = [
                pool.submit(_save, port, key, f"together-{number}", history, size, saves // 100 + 1)
                for number in range(_CLIENTS_AT_ONCE)
            ]
        for client in clients:
            client.result()
        work = f"The same, with {_CLIENTS_AT_ONCE} clients at once"
        yield Figure(work, [_peak(node)], "one client", [late], "MB")


def _history(size: int) -> bytes:
    """The start of a list of messages, with room for a few more."""
    history = json.dumps(list(islice(prose.messages("memory"), size // 900))).encode()
    return history[: history.rindex(b', {"role"', 0, size - 2 * prose.MESSAGE_BYTES)]


def _save(port: int, key: str, run: str, history: bytes, size: int, saves: int) -> None:
    """Only the last message changes, so that the states do not fill the disk."""
    with closing(http_client(port)) as http:
        http.headers["Authorization"] = f"Bearer {key}"
        for message in islice(prose.messages((run, saves)), saves):
            last = json.dumps(message).encode().ljust(size - len(history) - 2)
            state = b"%s,%s]" % (history, last)
            body = b'{"user_id": "large", "run": "%s", "state": %s}' % (run.encode(), state)
            saved = http.post("/api/v1/checkpoints", content=body).raise_for_status().json()
            assert (saved["size"], saved["sha256"]) == (size, hashlib.sha256(state).hexdigest())


def _peak(node: Node) -> float:
    """Of the node's largest process, which is its worker."""
    return max(peak_megabytes(process.pid) for process in node.processes())
