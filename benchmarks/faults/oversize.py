"""Oversized input for one web node under a memory cap, while another agent keeps saving."""

import gzip
import itertools
import json
import random
import select
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from http.client import HTTPException, HTTPResponse

import httpx

from benchmarks.cluster import REVIEWERS, WAYPOST, Installation, answers_on, http_client
from benchmarks.faults.agents import Saver, connect
from benchmarks.faults.history import Told
from benchmarks.faults.people import Person
from benchmarks.faults.workload import taking_turns
from benchmarks.nodes import Node, free_ports, peak_megabytes

GB = 10**9
STATE_BYTES = 16 * 1024 * 1024
# Of the node's processor time, which a busy machine does not stretch.
MOST_SECONDS = 10
SAVE = "/api/v1/checkpoints"


def _prose(chance: random.Random) -> str:
    words = chance.randbytes(600).hex(" ", 3)
    return json.dumps({"role": "user", "content": words})


def _record(chance: random.Random) -> str:
    payee, amount = chance.randbytes(12).hex(), chance.randrange(10**6) / 100
    return json.dumps({"payee": payee, "amount": amount, "memo": chance.randbytes(8).hex(" ", 4)})


def _field(chance: random.Random) -> str:
    return f'"{chance.randbytes(6).hex()}":{chance.randrange(100, 1000)}'


# What fills a state, the brackets around it, and the status of a diff of two such states.
SHAPES: dict[str, tuple[Callable[[random.Random], str], str, int]] = {
    "messages": (_prose, "[]", 200),
    "records": (_record, "[]", 413),
    "long numbers": (lambda chance: f"{chance.random():.15f}", "[]", 413),
    "fields": (_field, "{}", 413),
}


def _filled(item: Callable[[], str], brackets: str) -> bytes:
    items, size = [], 2
    while (size := size + len(text := item()) + 1) <= STATE_BYTES:
        items.append(text)
    return ",".join(items).join(brackets).encode()


def _repeated(item: bytes) -> bytes:
    return b"[%s]" % b",".join([item] * (STATE_BYTES // (len(item) + 1) - 10))


class Trials:
    def __init__(self, node: Node, port: int, key: str, told: Told) -> None:
        self._node, self._port, self._key, self._told = node, port, key, told
        self._agent = http_client(port)
        self._agent.headers["Authorization"] = f"Bearer {key}"
        self._reviewer = Person(REVIEWERS[0], port, told).http
        self._answer = httpx.Response(0)

    def run(self) -> Iterator[str]:
        yield from self._trial("a 1 GB body", 413, self._send_a_gigabyte)
        bomb = gzip.compress(bytes(GB // 100)) * 100
        zipped = partial(self._agent.post, SAVE, content=bomb, headers={"Content-Encoding": "gzip"})
        yield from self._trial("gzip that unpacks to 1 GB", 415, zipped)
        yield from self._save("100,000 nested brackets", 400, b"[" * 100_000 + b"]" * 100_000)
        yield from self._save("16 MiB of digits", 400, _repeated(b"7"))
        yield from self._save("16 MiB of brackets", 400, _repeated(b"[" * 99 + b"]" * 99))
        for shape, (item, brackets, status) in SHAPES.items():
            for seed in (1, 2):
                state = _filled(partial(item, random.Random(seed)), brackets)
                yield from self._save(f"16 MiB of {shape}", 201, state)
            yield from self._diff(status)
        for digit in (b"1", b"2"):
            yield from self._save("16 MiB of JSON inside text", 201, b'"%s"' % _repeated(digit))
        yield from self._diff(200)

    def _save(self, name: str, status: int, state: bytes) -> Iterator[str]:
        body = b'{"user_id": "large", "state": %s}' % state
        return self._trial(name, status, partial(self._agent.post, SAVE, content=body))

    def _diff(self, status: int) -> Iterator[str]:
        if self._answer.is_success:
            path = f"{SAVE}/{self._answer.json()['checkpoint_id']}/diff"
            for whom, client in (("an agent", self._agent), ("a person", self._reviewer)):
                yield from self._trial(
                    f"  their diff, for {whom}", status, partial(client.get, path)
                )

    def _trial(self, name: str, status: int, send: Callable[[], httpx.Response]) -> Iterator[str]:
        began, used, saves = time.monotonic(), self._processor_time(), len(self._told.saves)
        self._answer = httpx.Response(0)
        with suppress(httpx.TransportError, HTTPException, OSError):
            self._answer = send()
        seconds, used = time.monotonic() - began, self._processor_time() - used
        got, saves = self._answer.status_code, len(self._told.saves) - saves
        figures = f"{seconds:>8.1f}{used:>8.1f}{self._peak_megabytes():>9}{saves:>13}"
        print(f"{name:<30}{got:>6}{figures}", flush=True)
        if got != status:
            yield f"{name.strip()} got {got or 'no answer'}, and not {status}"
        if used > MOST_SECONDS:
            yield f"{name.strip()} took {used:.0f} s of processor time"
        if used > MOST_SECONDS / 2 and not saves:
            yield f"{name.strip()} held up the other agent's saves"

    def _send_a_gigabyte(self) -> httpx.Response:
        """As curl does, stop sending once there is an answer."""
        head = (
            f"POST {SAVE} HTTP/1.1\r\nHost: 127.0.0.1\r\n"
            f"Authorization: Bearer {self._key}\r\nContent-Length: {GB}\r\n\r\n"
        )
        with socket.create_connection(("127.0.0.1", self._port), timeout=60) as line:
            with suppress(ConnectionError):
                for part in [head.encode(), *itertools.repeat(b" " * (GB // 1000), 1000)]:
                    if select.select([line], [], [], 0)[0]:
                        break
                    line.sendall(part)
            answer = HTTPResponse(line)
            answer.begin()
            return httpx.Response(answer.status)

    def _processor_time(self) -> float:
        return sum(sum(process.cpu_times()[:2]) for process in self._node.processes())

    def _peak_megabytes(self) -> int:
        """Of the node's largest process, since it started."""
        return int(max((peak_megabytes(each.pid) for each in self._node.processes()), default=0))


def run_oversize(target: Installation) -> list[str]:
    """Print a line for each input, and return the findings."""
    [port] = free_ports(1)
    command = ["prlimit", f"--data={GB}", *WAYPOST, "web", f"--port={port}", "--processes=1"]
    node = Node("web-capped", command, target.folder, answers_on(port), target.environment)
    target.servers.append(node)
    node.bring_up()
    told = Told()
    trials = Trials(node, port, target.key, told)
    bystander = Saver("bystander", connect(port, target.key, told), seed=0)
    print(f"{'Input':<30}Status  Wall s   CPU s  Peak MB  Other saves")
    with taking_turns({bystander.turn: 0.2}, told):
        findings = list(trials.run())
    if unanswered := len(told.sent) - len(told.saves):
        findings.append(f"{unanswered} of the other agent's saves failed")
    return findings + told.surprises
