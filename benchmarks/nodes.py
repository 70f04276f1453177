"""Processes that this run starts. It signals no others."""

import os
import random
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
import psycopg
import redis

TIMEOUT_SECONDS = 400


class Stuck(Exception):
    """Something that must happen by itself did not."""


def wait_until(condition: Callable[[], object], what: str, pause: float = 0.2) -> None:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise Stuck(f"Waited {TIMEOUT_SECONDS} s in vain for {what}.")
        time.sleep(pause)


def unwind_on_signals() -> None:
    """So that the nodes are stopped. A second signal must not cut that short."""

    def handle_with(handler: Any) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, handler)

    def interrupt(*signal_and_frame: object) -> None:
        handle_with(signal.SIG_IGN)
        sys.exit("Interrupted.")

    handle_with(interrupt)


def free_ports(count: int) -> list[int]:
    """Below those that the kernel hands out, so that nobody gets one while its node is down."""
    ports = []
    for port in random.sample(range(20_000, 32_000), 100):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            ports.append(port)
        if len(ports) == count:
            return ports
    raise Stuck("There are no free ports.")


class Node:
    """A program with all that it starts. `is_ready` says whether it has begun its work."""

    def __init__(
        self,
        name: str,
        command: list[str],
        folder: Path,
        is_ready: Callable[["Node"], bool],
        environment: Mapping[str, str] | None = None,
        user: str | None = None,
    ) -> None:
        self.name = name
        self._command, self._is_ready, self.user = command, is_ready, user
        self._options: dict[str, Any] = {"cwd": folder, "env": environment, "user": user}
        self._log = folder / f"{name}.log"
        self.started_at = 0.0
        self._was_ready = False
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def start(self) -> None:
        if self.running:
            return
        self.started_at, self._was_ready = time.time(), False
        with self._log.open("ab") as log:
            self._process = subprocess.Popen(
                self._command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **self._options
            )

    def bring_up(self) -> None:
        """Start it again whenever it exits, as a service manager would."""

        def is_up() -> bool:
            self.start()
            self._was_ready = self._was_ready or self._is_ready(self)
            return self._was_ready

        wait_until(is_up, f"{self.name} to be ready")

    def processes(self) -> list[psutil.Process]:
        # Another thread may kill it at any moment.
        with suppress(psutil.NoSuchProcess):
            if self._process and self.running:
                parent = psutil.Process(self._process.pid)
                return [parent, *parent.children(recursive=True)]
        return []

    def kill(self) -> bool:
        """SIGKILL all of it as if at one instant. False if it was not running."""
        if not (self._process and self.running):
            return False
        # Frozen, it can start no child that the list would miss.
        self._process.send_signal(signal.SIGSTOP)
        doomed = self.processes()
        send(signal.SIGKILL, doomed)
        self._process.wait()
        wait_until(lambda: have_ended(doomed), f"{self.name} to go")
        return True

    def quit(self) -> None:
        if self._process and self.running:
            self._process.send_signal(signal.SIGQUIT)
            self._process.wait()


def cap_files(processes: list[psutil.Process], size: int | None, user: str | None = None) -> None:
    """Make each write past `size` bytes into a file fail. None lifts the cap."""
    cap = f"--fsize={'unlimited' if size is None else size}:"
    for process in processes:
        # It fails for a process that has just ended, as the cap makes some do.
        command = ["prlimit", f"--pid={process.pid}", cap]
        subprocess.run(command, user=user, capture_output=True, check=False)


def send(number: signal.Signals, processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


def have_ended(processes: list[psutil.Process]) -> bool:
    return not any(map(_alive, processes))


def peak_megabytes(pid: int) -> float:
    """The most resident memory that the process has had."""
    _, rest = Path(f"/proc/{pid}/status").read_text().split("VmHWM:")
    return int(rest.split()[0]) * 1024 / 10**6


def _alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def new_postgres(folder: Path, port: int) -> Node:
    # Debian keeps the server's programs off the PATH, and PostgreSQL refuses to run as root.
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    user = "nobody" if os.geteuid() == 0 else None
    data = folder / "postgres"
    data.mkdir()
    if user:
        shutil.chown(data, user)
    options = ["--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"]
    subprocess.run([initdb, *options, data], user=user, cwd=folder, check=True, capture_output=True)
    command = [
        str(Path(initdb).resolve().with_name("postgres")),
        f"-D{data}",
        f"--port={port}",
        "--listen_addresses=127.0.0.1",
        "--unix_socket_directories=",
        "--dynamic_shared_memory_type=mmap",
        "--fsync=on",
        "--synchronous_commit=on",
    ]

    def answers(node: Node) -> bool:
        with suppress(psycopg.OperationalError), psycopg.connect(postgres_url(port)):
            return True
        return False

    return Node("postgres", command, folder, answers, user=user)


def postgres_url(port: int) -> str:
    return f"postgres://postgres@127.0.0.1:{port}/postgres"


def new_redis(folder: Path, port: int) -> Node:
    """It keeps nothing on disk, so each kill loses every message in it."""

    def answers(node: Node) -> bool:
        with suppress(redis.RedisError), redis.Redis("127.0.0.1", port) as store:
            return bool(store.ping())
        return False

    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    return Node("redis", command, folder, answers)
