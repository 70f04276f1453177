"""One client saves states, and restores them."""

import json
import os
import random
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from benchmarks.cluster import http_client
from benchmarks.speed import prose
from benchmarks.speed.bench import Bench
from benchmarks.speed.figures import Figure, interleaved
from benchmarks.speed.peers import Thread, empty_view, new_database, postgres_saver
from waypost_client import Waypost
from waypost_client.langgraph import WaypostSaver

USER = "u-17"
PUT, GET = "`PostgresSaver.put`", "`get_tuple`"
WHOLE = "whole"
LABEL = "Reply drafted"


def measure(bench: Bench) -> Iterator[Figure]:
    with (
        postgres_saver(new_database(bench.cluster)) as saver,
        bench.on_postgres.client() as ours,
        bench.on_sqlite.client() as embedded,
    ):
        clients = {"PostgreSQL": ours, "SQLite": embedded}
        for size, name, target in ((1000, "1 MB", 0.4), (100, "100 KB", 1.5)):
            taken = _growing(bench, clients, saver, size)
            yield from _figures(f"Save a growing {name} state", taken, PUT, target)
            yield Figure("The same, sent whole by plain HTTP", taken[WHOLE], PUT, taken[PUT])
        yield from _figures("Save 2 KB", _small(bench, clients), "the empty view", 4)
        yield from _figures(
            "Save 1 MB with nothing in common", _unrelated(bench, clients, saver), PUT
        )
        if folder := os.environ.get("WAYPOST_TEST_DATA"):
            taken = _recorded(bench, clients, saver, Path(folder))
            yield from _figures("Save each step of 50 recorded runs", taken, PUT)


def measure_restores(bench: Bench) -> Iterator[Figure]:
    """Waypost keeps no cache for reads, so each one decodes the state from the database."""
    steps = bench.sized(1000, 20)
    messages = list(islice(prose.messages("restore"), steps))
    with (
        postgres_saver(new_database(bench.cluster)) as saver,
        WaypostSaver(bench.on_postgres.url, bench.on_postgres.key) as our_saver,
        bench.on_postgres.client() as ours,
        bench.on_sqlite.client() as embedded,
    ):
        theirs, thread = Thread(saver, "restore"), Thread(our_saver, "restored-thread")
        for step in range(1, steps + 1):
            theirs.put(step, messages[:step])
            thread.put(step, messages[:step])
            for client in (ours, embedded):
                client.save(USER, {"step": step, "messages": messages[:step]}, run="restore")

        def restore(client: Waypost) -> Any:
            head = client.restore(USER, run="restore").checkpoint
            return head and head.state

        readers: dict[str, Callable[[], Any]] = {
            "PostgreSQL": lambda: restore(ours),
            "SQLite": lambda: restore(embedded),
            "saver": thread.get,
            GET: theirs.get,
        }
        assert all(read() == {"step": steps, "messages": messages} for read in readers.values())
        contenders = {name: lambda _, read=read: read() for name, read in readers.items()}
        taken = interleaved(contenders, bench.sized(300, 3))
    yield from _figures("Restore 1 MB at step 1,000, cold", taken, GET, 1.0)
    yield Figure("The same through `WaypostSaver`", taken["saver"], GET, taken[GET], at_most=1.5)


def _figures(
    work: str, taken: dict[str, list[float]], peer: str, target: float | None = None
) -> Iterator[Figure]:
    yield Figure(work, taken["PostgreSQL"], peer, taken[peer], at_most=target)
    yield Figure("The same on SQLite", taken["SQLite"], peer, taken[peer])


def _race(
    clients: dict[str, Waypost],
    saver: Any,
    saves: list[tuple[str, list[Any]]],
    **others: Callable[[int], object],
) -> dict[str, list[float]]:
    """Each of `saves` is a run's name, and its messages by then."""
    threads = {run: Thread(saver, run) for run, _ in saves}

    def put(step: int) -> None:
        run, messages = saves[step]
        threads[run].put(step, messages)

    def saving(client: Waypost) -> Callable[[int], object]:
        def save(step: int) -> None:
            run, messages = saves[step]
            client.save(USER, {"step": step, "messages": messages}, LABEL, run=run)

        return save

    contenders = {name: saving(client) for name, client in clients.items()}
    return interleaved({**contenders, **others, PUT: put}, len(saves))


def _growing(
    bench: Bench, clients: dict[str, Waypost], saver: Any, size: int
) -> dict[str, list[float]]:
    """Runs that grow by a message a save, from a tenth under `size` messages to a tenth over."""
    saves: list[tuple[str, list[Any]]] = []
    while len(saves) < bench.sized(400, 1):
        run = f"growing-{size}-{len(saves)}"
        messages = list(islice(prose.messages(run), size + size // 10))
        saves += [(run, messages[:end]) for end in range(size - size // 10, len(messages))]

    def send_whole(step: int) -> None:
        run, messages = saves[step]
        body = {"user_id": USER, "run": f"whole-{run}", "label": LABEL}
        sent = body | {"state": {"step": step, "messages": messages}}
        http.post("/api/v1/checkpoints", json=sent).raise_for_status()

    with http_client(bench.cluster.web_ports[0]) as http:
        http.headers["Authorization"] = f"Bearer {bench.on_postgres.key}"
        return _race(clients, saver, saves[: bench.sized(400, 3)], **{WHOLE: send_whole})


def _unrelated(bench: Bench, clients: dict[str, Waypost], saver: Any) -> dict[str, list[float]]:
    messages = prose.messages("unrelated")
    saves = [("unrelated", list(islice(messages, 1000))) for _ in range(bench.sized(100, 2))]
    return _race(clients, saver, saves)


def _recorded(
    bench: Bench, clients: dict[str, Waypost], saver: Any, folder: Path
) -> dict[str, list[float]]:
    runs = json.loads((folder / "tau-airline" / "runs.json").read_bytes())
    saves = [
        (f"recorded-{number}", run["traj"][: end + 1])
        for number, run in enumerate(runs)
        for end in range(len(run["traj"]))
    ]
    return _race(clients, saver, saves[: bench.sized(len(saves), 3)])


def _small(bench: Bench, clients: dict[str, Waypost]) -> dict[str, list[float]]:
    chance = random.Random("small")
    states = [{"draft": prose.text(chance, 2000)} for _ in range(bench.sized(1000, 3))]

    def saving(client: Waypost) -> Callable[[int], object]:
        return lambda step: client.save(USER, states[step], LABEL, run="small")

    with empty_view(bench.cluster) as http:
        contenders = {name: saving(client) for name, client in clients.items()}
        contenders["the empty view"] = lambda step: http.post("/", json=states[step])
        return interleaved(contenders, len(states))
