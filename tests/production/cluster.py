"""Two web nodes, two workers and beat, each a process with a data folder of its own.

They share a master key, a seals folder, a Redis that a test may stop, and a database that
`deploy/roles.sql` made. They run as its role that does not own the tables.
"""

import os
import secrets
import socket
import subprocess
from contextlib import suppress
from itertools import cycle
from urllib.parse import urlsplit

import httpx
import psutil
import psycopg

from tests.migrated import administer
from tests.operations.scraping import TOKEN
from tests.processes import ROOT, TIMEOUT_SECONDS, Server, free_port, kill, wait_until

WEB = ("web-1", "web-2")
WORKERS = ("worker-1", "worker-2")
NODES = (*WEB, *WORKERS, "beat")


class Balancer(httpx.HTTPTransport):
    """Sends each request to the next of the ports."""

    def __init__(self, ports):
        super().__init__(verify=False)
        self._ports = cycle(ports)

    def handle_request(self, request):
        request.url = request.url.copy_with(port=next(self._ports))
        return super().handle_request(request)


class Cluster(Server):
    def __init__(self, folder):
        super().__init__(folder)
        self.ports = {"web-1": self.port, "web-2": free_port(), "redis": free_port()}
        self.nodes = {}
        self._name = f"waypost_test_{secrets.token_hex(8)}"
        self._password = secrets.token_hex()
        self.environment |= {
            "CELERY_BROKER_URL": f"redis://127.0.0.1:{self.ports['redis']}",
            "DATABASE_URL": self.database_url("app"),
            "WAYPOST_MASTER_KEY": secrets.token_hex(32),
            "WAYPOST_MAX_REQUESTS_PER_MINUTE": "100",
            "WAYPOST_METRICS_TOKEN": TOKEN,
            "WAYPOST_SEALS_DIR": str(folder / "seals"),
            "WAYPOST_SEAL_EVERY_SECONDS": "2",
        }

    def database_url(self, role):
        url = urlsplit(self._postgres)
        place = f"{self._name}_{role}:{self._password}@{url.netloc.rpartition('@')[2]}"
        return url._replace(netloc=place, path=f"/{self._name}").geturl()

    def make_database(self):
        passwords = dict.fromkeys(
            ("WAYPOST_OWNER_PASSWORD", "WAYPOST_APP_PASSWORD"), self._password
        )
        script = ["--set", f"name={self._name}", "--file", ROOT / "deploy/roles.sql"]
        subprocess.run(
            ["psql", "-Xq", *script, self._postgres], env=os.environ | passwords, check=True
        )

    def connect(self, role):
        return psycopg.connect(self.database_url(role), autocommit=True)

    def start(self, *names):
        """Start those that are not running, and wait for those that listen."""
        for name in names:
            if name not in self.nodes or self.nodes[name].poll() is not None:
                self._start(name)
            if name == "redis":
                wait_until(lambda: self.listens("redis"), "Redis")
        for name in set(names) & set(WEB):
            wait_until(lambda name=name: self._serves(name), name)
        return self

    def _start(self, name):
        command = {
            "redis": ["redis-server", "--bind", "127.0.0.1", "--save", "", "--port"],
            "web-1": [*self.program, "web", "--processes=2", "--port"],
            "web-2": [*self.program, "web", "--processes=1", "--port"],
        }.get(name, [*self.program, name.partition("-")[0]])
        with self._log_file.open("a") as log:
            self.nodes[name] = subprocess.Popen(
                [*command, str(self.ports[name])] if name in self.ports else command,
                env=self.environment | {"WAYPOST_DATA_DIR": str(self.folder / name)},
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL if name == "redis" else log,
                stderr=log,
            )

    def listens(self, name):
        with socket.socket() as trial:
            return trial.connect_ex(("127.0.0.1", self.ports[name])) == 0

    def _serves(self, name):
        assert self.nodes[name].poll() is None, f"{name} ended:\n{self.log}"
        with suppress(httpx.TransportError), self.client(on=[name]) as client:
            return client.get("/readyz").is_success
        return False

    def kill(self, *names):
        """SIGKILL these, or all, at one instant."""
        ending = [self.nodes.pop(name) for name in names or list(self.nodes)]
        parents = [psutil.Process(each.pid) for each in ending if each.poll() is None]
        kill([*parents, *(child for each in parents for child in each.children(recursive=True))])
        for each in ending:
            each.wait()

    def close(self):
        super().close()
        administer(f"DROP DATABASE IF EXISTS {self._name} WITH (FORCE)")
        administer(f"DROP ROLE IF EXISTS {self._name}_app, {self._name}_owner")

    def balancer(self, on=WEB):
        return Balancer([self.ports[name] for name in on])

    def client(self, key=None, on=WEB):
        """Its calls alternate between the nodes, unless `on` names one."""
        client = httpx.Client(
            base_url=self.url,
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=TIMEOUT_SECONDS,
            transport=self.balancer(on),
        )
        self._clients.append(client)
        return client
