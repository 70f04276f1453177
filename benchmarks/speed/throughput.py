"""Eight clients, each a process of its own, save 2 KB states as fast as they can."""

import json
import multiprocessing
import random
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import cycle
from uuid import uuid4

import psycopg

from benchmarks.speed import prose
from benchmarks.speed.bench import Bench, Site
from benchmarks.speed.figures import Figure
from benchmarks.speed.peers import new_database

CLIENTS = 8
INSERTS = "bare INSERTs"
_SECONDS_TO_GET_READY = 1.5


def measure(bench: Bench) -> Iterator[Figure]:
    rounds, seconds = (1, 0.1) if bench.quick else (3, 4)
    table = new_database(bench.cluster)
    with psycopg.connect(table) as connection:
        connection.execute("CREATE TABLE states (id bigserial PRIMARY KEY, state bytea)")
    rates: dict[str, list[float]] = defaultdict(list)
    with (
        # With as many processes as `waypost web` has by default.
        bench.cluster.fresh_web("web-of-two", processes=2) as (_, port),
        multiprocessing.get_context("fork").Pool(CLIENTS) as pool,
    ):
        ours = Site(f"http://127.0.0.1:{port}", bench.on_postgres.key)
        targets = {"PostgreSQL": ours, "SQLite": bench.on_sqlite, INSERTS: table}
        for name, target in [*targets.items()] * rounds:
            start = time.time() + _SECONDS_TO_GET_READY
            orders = [(target, start, start + seconds)] * CLIENTS
            rates[name].append(sum(pool.starmap(_saves, orders, chunksize=1)) / seconds)
    unit, theirs = "a second", rates[INSERTS]
    yield Figure("Saves by 8 clients", rates["PostgreSQL"], INSERTS, theirs, unit, at_least=1 / 12)
    yield Figure("The same on SQLite", rates["SQLite"], INSERTS, theirs, unit)


def _saves(target: Site | str, start: float, end: float) -> int:
    if isinstance(target, Site):
        with target.client() as client:
            run = uuid4().hex
            return _count(lambda state: client.save("u-17", state, run=run), start, end)
    with psycopg.connect(target, autocommit=True) as connection:
        insert = "INSERT INTO states (state) VALUES (%s)"
        return _count(
            lambda state: connection.execute(insert, [json.dumps(state).encode()]), start, end
        )


def _count(save: Callable[[object], object], start: float, end: float) -> int:
    """How many saves were acknowledged between the two times."""
    chance = random.Random()
    states = cycle([{"draft": prose.text(chance, 2000)} for _ in range(20)])
    count = 0
    while True:
        save(next(states))
        if (now := time.time()) > end:
            return count
        count += now > start
