"""The installations that a run measures: one on PostgreSQL and Redis, and one on SQLite."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.cluster import WAYPOST, Cluster, answers_on
from benchmarks.nodes import Node, free_ports
from waypost_client import Waypost


@dataclass(frozen=True)
class Site:
    url: str
    key: str

    def client(self) -> Waypost:
        return Waypost(self.url, self.key)


@dataclass(frozen=True)
class Bench:
    """`cluster` runs its first web node, its worker and beat. A part may start others."""

    cluster: Cluster
    on_postgres: Site
    on_sqlite: Site
    # Everything at a fraction of its size, to see that it runs. The figures then mean nothing.
    quick: bool

    def sized(self, full: int, quick: int) -> int:
        return quick if self.quick else full


@contextmanager
def open_bench(folder: Path, *, quick: bool) -> Iterator[Bench]:
    # Requests are still counted, but eight clients at full speed would pass the default limit.
    with closing(Cluster(folder, WAYPOST_MAX_REQUESTS_PER_MINUTE=str(10**6))) as cluster:
        cluster.install()
        cluster.bring_up(cluster.webs[0], cluster.worker, cluster.beat)
        on_postgres = Site(f"http://127.0.0.1:{cluster.web_ports[0]}", cluster.key)
        yield Bench(cluster, on_postgres, _start_embedded(cluster), quick)


def _start_embedded(cluster: Cluster) -> Site:
    [port] = free_ports(1)
    embedded = {"DATABASE_URL": "", "CELERY_BROKER_URL": ""}
    embedded["WAYPOST_DATA_DIR"] = str(cluster.folder / "embedded")
    key = cluster.inside("benchmarks.cast", "populate()", **embedded)
    command = [*WAYPOST, "up", f"--port={port}"]
    node = Node("up", command, cluster.folder, answers_on(port), cluster.environment | embedded)
    cluster.nodes.append(node)
    node.bring_up()
    return Site(f"http://127.0.0.1:{port}", key)
