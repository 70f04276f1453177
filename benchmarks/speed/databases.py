"""Installations with a database of their own on the cluster's PostgreSQL, and no worker."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import psycopg

from benchmarks.cluster import Cluster


@dataclass(frozen=True)
class Database:
    cluster: Cluster
    name: str

    @property
    def variables(self) -> dict[str, str]:
        server, _ = self.cluster.environment["DATABASE_URL"].rsplit("/", 1)
        folder = self.cluster.folder / self.name
        return {"DATABASE_URL": f"{server}/{self.name}", "WAYPOST_DATA_DIR": str(folder)}

    def inside(self, module: str, call: str) -> Any:
        return self.cluster.inside(module, call, **self.variables)

    def settle(self) -> None:
        """Do now what PostgreSQL would otherwise do in the middle of a measurement."""
        _execute(self.variables["DATABASE_URL"], "VACUUM ANALYZE")
        _execute(self.variables["DATABASE_URL"], "CHECKPOINT")


@contextmanager
def new_database(cluster: Cluster, name: str, like: Database | None = None) -> Iterator[Database]:
    """Empty, or a copy of one that nothing is connected to."""
    database, server = Database(cluster, name), cluster.environment["DATABASE_URL"]
    _execute(server, f"CREATE DATABASE {name} TEMPLATE {like.name if like else 'template0'}")
    if like:
        shutil.copytree(cluster.folder / like.name, cluster.folder / name)
    try:
        yield database
    finally:
        _execute(server, f"DROP DATABASE {name} WITH (FORCE)")


def _execute(url: str, statement: str) -> None:
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(statement)
