"""Throwaway installations, of both kinds."""

import json
import os
import subprocess
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import httpx
import psutil
import psycopg
import redis

from benchmarks.nodes import Node, free_ports, new_postgres, new_redis, postgres_url

ROOT = Path(__file__).resolve().parents[1]
WAYPOST = (sys.executable, "-m", "waypost")
TENANT = "trial"
REVIEWERS = ("reviewer-1", "reviewer-2")
ADMIN = "admin-1"
PASSWORD = "thrown away with the database"


class Installation(ABC):
    """Whatever the environment says, it uses only its own database, broker and folders."""

    web_ports: list[int]
    # Waypost's own processes, without its database and broker.
    servers: list[Node]

    def __init__(self, folder: Path, **variables: str) -> None:
        self.folder = folder
        self.data_dir = folder / "data"
        self.environment = {
            "PATH": os.environ["PATH"],
            "PYTHONPATH": os.pathsep.join([str(ROOT), *sys.path]),
            "WAYPOST_DATA_DIR": str(self.data_dir),
            "WAYPOST_LOG_LEVEL": "warning",
            **variables,
        }
        self.key = ""

    @abstractmethod
    def bring_up(self) -> None: ...

    @abstractmethod
    def lose_database(self) -> None: ...

    def install(self) -> None:
        """Make the tenant, its people and its agent."""
        self.key = self.inside("benchmarks.cast", "populate()")

    def kill_servers(self) -> None:
        for node in self.servers:
            node.kill()

    def close(self) -> None:
        self.kill_servers()

    def waypost(self, *arguments: str, **variables: str) -> subprocess.CompletedProcess[str]:
        command, environment = [*WAYPOST, *arguments], self.environment | variables
        return subprocess.run(
            command, env=environment, cwd=self.folder, capture_output=True, text=True
        )

    def inside(self, module: str, call: str, **variables: str) -> Any:
        """The result of a module's function, called with Django set up."""
        code = f"import json, {module} as it; print(json.dumps(it.{call}))"
        done = self.waypost("shell", "--no-imports", "--command", code, **variables)
        if done.returncode:
            raise RuntimeError(done.stderr)
        return json.loads(done.stdout)


class Embedded(Installation):
    """`waypost up`, on SQLite."""

    def __init__(self, folder: Path, **variables: str) -> None:
        super().__init__(folder, **variables)
        [port] = self.web_ports = free_ports(1)
        command = [*WAYPOST, "up", f"--port={port}"]
        self.up = Node("up", command, folder, answers_on(port), self.environment)
        self.servers = [self.up]
        self.database = self.data_dir / "waypost.sqlite3"

    def bring_up(self) -> None:
        self.up.bring_up()

    def lose_database(self) -> None:
        for file in self.data_dir.glob("*.sqlite3*"):
            file.unlink()

    def child(self, kind: str) -> list[psutil.Process]:
        """The processes of "web", "worker" or "beat". None while it awaits its restart."""
        word, found = {"web": "granian", "worker": "waypost.worker"}.get(kind, kind), []
        with suppress(psutil.NoSuchProcess):
            found = [process for process in self.up.processes() if word in process.cmdline()]
        return found


class Cluster(Installation):
    """PostgreSQL, Redis, two web nodes, a worker and beat."""

    def __init__(self, folder: Path, **variables: str) -> None:
        # PostgreSQL may run as another user.
        folder.chmod(0o711)
        postgres_port, redis_port, *self.web_ports = free_ports(4)
        urls = {
            "DATABASE_URL": postgres_url(postgres_port),
            "CELERY_BROKER_URL": f"redis://127.0.0.1:{redis_port}",
        }
        super().__init__(folder, **urls | variables)
        self.postgres = new_postgres(folder, postgres_port)
        self.redis = new_redis(folder, redis_port)
        self.webs = [self.web(f"web-{n}", port) for n, port in enumerate(self.web_ports, 1)]
        self.worker, self.beat = self._celery("worker"), self._celery("beat")
        self.servers = [*self.webs, self.worker, self.beat]
        self.nodes = [self.postgres, self.redis, *self.servers]

    def web(self, name: str, port: int, processes: int = 1, **variables: str) -> Node:
        command = [*WAYPOST, "web", f"--port={port}", f"--processes={processes}"]
        environment = self.environment | {"PGAPPNAME": name} | variables
        return Node(name, command, self.folder, answers_on(port), environment)

    @contextmanager
    def fresh_web(
        self, name: str, processes: int = 1, **variables: str
    ) -> Iterator[tuple[Node, int]]:
        """One more web node, and its port."""
        [port] = free_ports(1)
        node = self.web(name, port, processes=processes, **variables)
        try:
            node.bring_up()
            yield node, port
        finally:
            node.kill()

    def _celery(self, name: str) -> Node:
        def has_left_a_heartbeat(node: Node) -> bool:
            url = self.environment["CELERY_BROKER_URL"]
            with suppress(redis.RedisError), redis.Redis.from_url(url) as store:
                for key in store.scan_iter(f"*:heartbeat:{name}*"):
                    at: Any = store.get(key)
                    return int(at or 0) > node.started_at
            return False

        environment = self.environment | {"PGAPPNAME": name}
        return Node(name, [*WAYPOST, name], self.folder, has_left_a_heartbeat, environment)

    def install(self) -> None:
        self.bring_up(self.postgres, self.redis)
        super().install()

    def connect(self) -> psycopg.Connection:
        return psycopg.connect(self.environment["DATABASE_URL"], autocommit=True)

    def lose_database(self) -> None:
        with self.connect() as database:
            database.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")

    def bring_up(self, *nodes: Node) -> None:
        """Those named, or else all."""
        self.postgres.bring_up()
        for node in nodes or self.nodes:
            node.start()
        for node in nodes or self.nodes:
            node.bring_up()

    def close(self) -> None:
        for node in {*self.nodes, *self.servers} - {self.postgres}:
            node.kill()
        # Killed, it would leave its shared memory behind.
        self.postgres.quit()


def answers_on(port: int) -> Callable[[Node], bool]:
    def answers(node: Node) -> bool:
        with suppress(httpx.HTTPError), http_client(port) as client:
            return client.get("/readyz").is_success
        return False

    return answers


def signed_in(name: str, port: int) -> httpx.Client:
    http = http_client(port)
    http.get("/accounts/login/").raise_for_status()
    http.headers["X-CSRFToken"] = http.cookies["csrftoken"]
    http.post("/accounts/login/", data={"login": name, "password": PASSWORD})
    # Signing in changes the token.
    http.headers["X-CSRFToken"] = http.cookies["csrftoken"]
    return http


def http_client(port: int) -> httpx.Client:
    # Plain HTTP needs no certificates, and loading them is slow.
    url = f"http://127.0.0.1:{port}"
    return httpx.Client(base_url=url, timeout=120, trust_env=False, verify=False)
