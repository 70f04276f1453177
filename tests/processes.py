"""A real Waypost for tests: `waypost up` on a free port, with a data folder of its own.

With DATABASE_URL set, each server gets a new PostgreSQL database. With CELERY_BROKER_URL set, it
uses that Redis, under a prefix of its own.
"""

import fcntl
import json
import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import time
import uuid
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import httpx
import psutil
import psycopg
import pytest
import redis

from tests.migrated import (
    SQLITE_FILE,
    administer,
    plain_environment,
    postgres_template,
    postgres_url,
    sqlite_template,
)
from waypost.startup import redis_prefix

ROOT = Path(__file__).resolve().parent.parent
PASSWORD = "correct horse battery staple"
TIMEOUT_SECONDS = 90
# A word on each child's command line.
CHILDREN = {
    "web": "granian",
    "worker": "waypost.worker",
    "beat": "beat",
    "demo": "waypost.demo.agent",
}

_POPULATE = """
import json, sys
from django.contrib.auth.hashers import PBKDF2PasswordHasher
from audit.actors import COMMAND_LINE as actor
from tenants.models import Person, Role, Tenant
from tenants.services import agents, people, tenants

PBKDF2PasswordHasher.iterations = 1
slug, cast, names, password = json.load(sys.stdin)
tenant = Tenant.objects.filter(slug=slug).first() or tenants.create_tenant(slug, actor=actor)
for username, roles in cast.items():
    person = Person.objects.filter(username=username).first()
    person = person or people.create_person(username, password, actor=actor)
    people.grant_roles(person, tenant, [Role(role) for role in roles], actor=actor)
keys = {}
for name in names:
    keys[name] = agents.create_key(agents.create_agent(tenant, name, actor=actor), actor=actor)
print(json.dumps(keys))
"""


def wait_until(condition, what="the condition", seconds=TIMEOUT_SECONDS):
    """Return the first true value of `condition()`, or fail the test."""
    started = time.monotonic()
    while not (value := condition()):
        if (waited := time.monotonic() - started) > seconds:
            pytest.fail(f"Waited {seconds} s in vain for {what}.")
        # Asking often would take the processor from whatever is being waited for.
        time.sleep(min(0.02 + waited / 10, 0.25))
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def kill(processes):
    """SIGKILL them as if at one instant, and wait until they are gone."""
    for number in (signal.SIGSTOP, signal.SIGKILL):
        _send(number, processes)
    wait_until(lambda: not any(map(alive, processes)), "killed processes to go")


def _send(number, processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


class Server:
    """Change `environment` before `start()` to configure it."""

    def __init__(self, folder):
        self.folder = folder
        self.data_dir = folder / "data"
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.program = [sys.executable, "-m", "waypost"]
        self.process = None
        # Migrating takes seconds, so by default an empty database is copied from a template.
        self.migrates_itself = False
        self.environment = {
            **plain_environment(),
            "WAYPOST_DATA_DIR": str(self.data_dir),
            "WAYPOST_URL": self.url,
        }
        self._log_file = folder / "up.log"
        self._log_file.touch()
        self._clients = []
        self._postgres = os.environ.get("DATABASE_URL")
        self._database = f"waypost_test_{uuid.uuid4().hex}"
        self._database_url = None
        if self._postgres:
            administer(f"CREATE DATABASE {self._database}")
            self.environment["DATABASE_URL"] = self._database_url = postgres_url(self._database)

    def _copy_template_if_empty(self):
        """A database or a data folder that the test has chosen is left alone."""
        if self.migrates_itself or self.environment["WAYPOST_DATA_DIR"] != str(self.data_dir):
            return
        url = self.environment.get("DATABASE_URL")
        if not url and not (self.data_dir / SQLITE_FILE).exists():
            self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            shutil.copy(sqlite_template(), self.data_dir / SQLITE_FILE)
        elif url and url == self._database_url and not self._has_tables():
            template = postgres_template()
            administer(f"DROP DATABASE {self._database}")
            administer(f"CREATE DATABASE {self._database} TEMPLATE {template}")

    def _has_tables(self):
        with psycopg.connect(self._database_url) as database:
            return bool(database.execute("SELECT 1 FROM pg_stat_user_tables").fetchone())

    # Starting and stopping

    @property
    def log(self):
        """All that `waypost up` and its children have printed, over every start."""
        return self._log_file.read_text(errors="replace")

    def start(self, *options):
        if "--demo" not in options:
            self._copy_template_if_empty()
        starts = self.log.count("Waypost is ready")
        with self._log_file.open("a") as log:
            self.process = subprocess.Popen(
                [*self.program, "up", f"--port={self.port}", *options],
                env=self.environment,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

        def ready():
            assert self.process.poll() is None, f"waypost up ended:\n{self.log}"
            return self.log.count("Waypost is ready") > starts

        wait_until(ready, "waypost up to be ready")
        return self

    def stop(self, number=signal.SIGTERM):
        """Signal the supervisor alone, and return its exit status."""
        self.process.send_signal(number)
        return self.process.wait(TIMEOUT_SECONDS)

    def kill(self):
        """SIGKILL the supervisor and everything under it. `start()` brings it back."""
        if self.process and self.process.poll() is None:
            kill([psutil.Process(self.process.pid), *self.descendants()])
            self.process.wait()

    def restart(self, *options):
        self.kill()
        return self.start(*options)

    def close(self):
        for client in self._clients:
            client.close()
        self.kill()
        if self._postgres:
            self._clear_redis()
            administer(f"DROP DATABASE {self._database} WITH (FORCE)")
        shutil.rmtree(self.data_dir, ignore_errors=True)

    def _clear_redis(self):
        if not (broker := os.environ.get("CELERY_BROKER_URL")):
            return
        with (
            suppress(psycopg.errors.UndefinedTable),
            psycopg.connect(self._database_url) as database,
            redis.Redis.from_url(broker) as store,
        ):
            for [name] in database.execute("SELECT name FROM audit_installation"):
                for key in store.scan_iter(f"{redis_prefix(name)}:*"):
                    store.delete(key)

    # One child: "web", "worker", "beat" or "demo"

    def files(self):
        """Each file in the data folder, with its bytes. A temporary one may go meanwhile."""
        for path in self.data_dir.rglob("*"):
            with suppress(FileNotFoundError, IsADirectoryError):
                yield path, path.read_bytes()

    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def child(self, name):
        """The child's process followed by those it started, once it is there."""

        def find():
            for process in psutil.Process(self.process.pid).children():
                with suppress(psutil.Error):
                    if CHILDREN[name] in process.cmdline():
                        return [process, *process.children(recursive=True)]
            return None

        return wait_until(find, f"the {name} process")

    def kill_child(self, name):
        """The supervisor starts another."""
        kill(self.child(name))

    @contextmanager
    def paused(self, name):
        """Freeze a child. It may be killed meanwhile, with `kill_child`."""
        # Frozen while it holds one of SQLite's locks, it would block everyone else.
        while True:
            processes = self.child(name)
            _send(signal.SIGSTOP, processes)
            if not self._files_are_locked():
                break
            _send(signal.SIGCONT, processes)
            time.sleep(0.05)
        try:
            yield
        finally:
            _send(signal.SIGCONT, processes)

    def _files_are_locked(self):
        try:
            for path in self.data_dir.glob("*.lock"):
                with path.open() as file:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            for path in self.data_dir.glob("*.sqlite3"):
                with closing(sqlite3.connect(path, timeout=0.1)) as database:
                    database.execute("BEGIN EXCLUSIVE")
        except (BlockingIOError, sqlite3.OperationalError):
            return True
        return False

    # Commands

    def run(self, *arguments, stdin="", check=True, **variables):
        """Run `waypost ARGUMENTS` on this installation, with extra environment variables."""
        done = subprocess.run(
            [*self.program, *arguments],
            env={**self.environment, **variables},
            cwd=self.folder,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
        )
        assert not (check and done.returncode), done.stderr
        return done

    def python(self, code, stdin=""):
        """Run code with Django set up on this installation, and return what it prints."""
        self._copy_template_if_empty()
        return self.run("shell", "--no-imports", "--command", code, stdin=stdin).stdout

    def populate(self, tenant, *, people=None, agents=()):
        """Make a tenant if it is new, people (username to roles) and new agents, in one process.

        Returns each agent's key by its name. Everyone's password is PASSWORD.
        """
        order = json.dumps([tenant, people or {}, list(agents), PASSWORD])
        return json.loads(self.python(_POPULATE, order))

    # HTTP. Paths start at the root, as in `client.get("/api/v1/runs")`.

    def client(self, key=None):
        """An httpx client, as nobody or with an agent's key."""
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        # The server speaks plain HTTP, so loading the certificates would only take time.
        client = httpx.Client(
            base_url=self.url,
            headers=headers,
            timeout=TIMEOUT_SECONDS,
            trust_env=False,
            verify=False,
        )
        self._clients.append(client)
        return client

    def sign_in(self, username, password=PASSWORD):
        """An httpx client with a person's cookie and CSRF token."""
        client = self.client()
        client.get("/accounts/login/").raise_for_status()
        client.headers["X-CSRFToken"] = client.cookies["csrftoken"]
        answer = client.post("/accounts/login/", data={"login": username, "password": password})
        assert answer.is_redirect, f"{username} could not sign in: {answer.status_code}"
        # Signing in changes the token.
        client.headers["X-CSRFToken"] = client.cookies["csrftoken"]
        return client


@pytest.fixture
def unstarted_server(tmp_path_factory):
    """A fresh installation, for commands or to configure before `start()`."""
    with closing(Server(tmp_path_factory.mktemp("server"))) as server:
        yield server


@pytest.fixture
def server(unstarted_server):
    """A running server of this test's own, with no tenant yet."""
    return unstarted_server.start()


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory):
    """One server for all tests that leave its processes alone. Make a tenant of your own in it."""
    with closing(Server(tmp_path_factory.mktemp("shared-server"))) as server:
        yield server.start()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.failed:
        fixtures = getattr(item, "funcargs", {}).values()
        for server in {value for value in fixtures if isinstance(value, Server)}:
            report.sections.append((f"waypost up at {server.url}", server.log[-8000:]))
    return report
