"""What a team would use instead of Waypost, on the same PostgreSQL."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from uuid import uuid4

import httpx
import psycopg
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver, empty_checkpoint
from langgraph.checkpoint.postgres import PostgresSaver

from benchmarks.cluster import Cluster, answers_on, http_client
from benchmarks.nodes import Node, free_ports


def new_database(cluster: Cluster) -> str:
    url, name = cluster.environment["DATABASE_URL"], f"peer_{uuid4().hex}"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{url.rpartition('/')[0]}/{name}"


@contextmanager
def postgres_saver(url: str) -> Iterator[PostgresSaver]:
    with PostgresSaver.from_conn_string(url) as saver:
        saver.setup()
        yield saver


class Thread:
    """Saves and reads a list of messages through a LangGraph saver, as a graph would."""

    def __init__(self, saver: BaseCheckpointSaver[Any], name: str) -> None:
        self._saver = saver
        self._newest: RunnableConfig = {"configurable": {"thread_id": name, "checkpoint_ns": ""}}
        self._parent = self._newest
        self._version = None

    def put(self, step: int, messages: list[Any]) -> None:
        self._version = self._saver.get_next_version(self._version, None)
        checkpoint = empty_checkpoint()
        checkpoint["channel_values"] = {"step": step, "messages": messages}
        versions: dict[str, Any] = dict.fromkeys(checkpoint["channel_values"], self._version)
        checkpoint["channel_versions"] = versions
        self._parent = self._saver.put(
            self._parent, checkpoint, {"source": "loop", "step": step}, versions
        )

    def get(self) -> dict[str, Any]:
        found = self._saver.get_tuple(self._newest)
        assert found is not None
        return found.checkpoint["channel_values"]


@contextmanager
def empty_view(cluster: Cluster) -> Iterator[httpx.Client]:
    [port] = free_ports(1)
    command = [sys.executable, "-m", "granian", "--interface=wsgi", f"--port={port}"]
    command += ["--blocking-threads=8", "--no-ws", "benchmarks.speed.empty_view:application"]
    node = Node("empty", command, cluster.folder, answers_on(port), cluster.environment)
    try:
        node.bring_up()
        with http_client(port) as client:
            yield client
    finally:
        node.kill()
