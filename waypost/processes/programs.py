"""The command lines of the web server, a worker and beat, for `waypost up` or one at a time."""

import os
import shutil
import sys
from dataclasses import dataclass, field
from typing import NoReturn

from django.conf import settings

from waypost.processes.address import Address

# They are started as needed, and most only receive or wait: see `waypost.http.desks`.
WEB_THREADS = 256
WORKER_THREADS = 4
GRACE_SECONDS = 25
# The variable that tells a web node's processes where they keep their counts of requests.
COUNTS_FOLDER = "_WAYPOST_COUNTS_FOLDER"

_NO_CHECKS = {"CELERY_SKIP_CHECKS": "1"}
_MALLOC = {
    # glibc would give each thread a heap, and each heap would keep the room of its largest state.
    "MALLOC_ARENA_MAX": "1",
    # Reuse the memory of states of a few MiB, since fresh pages are slow. The memory of larger
    # states goes back to the system at once.
    "MALLOC_MMAP_THRESHOLD_": str(4 * 1024 * 1024),
    "MALLOC_TRIM_THRESHOLD_": str(64 * 1024 * 1024),
}


@dataclass(frozen=True)
class Program:
    module: str
    arguments: list[str] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)

    @property
    def command(self) -> list[str]:
        return [sys.executable, "-P", "-m", self.module, *self.arguments]

    @property
    def environment(self) -> dict[str, str]:
        """PYTHONPATH is passed on, so that the program imports the same code as this process."""
        return {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), **self.variables}

    def exec(self) -> NoReturn:
        """Replace this process with the program, so that a service manager's signals reach it."""
        environment = self.environment
        if not environment.get("WAYPOST_LOG_LEVEL", "").strip():
            environment["WAYPOST_LOG_LEVEL"] = "info"
        os.execve(sys.executable, self.command, environment)  # noqa: S606


def count(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def web(address: Address, processes: int = 1) -> Program:
    """Also clears the counts that an earlier server left at this address."""
    metrics = settings.DATA_DIR / "metrics" / f"{address.ip}-{address.port}"
    shutil.rmtree(metrics, ignore_errors=True)
    arguments = [
        "--interface=wsgi",
        f"--host={address.ip}",
        f"--port={address.port}",
        f"--workers={processes}",
        f"--blocking-threads={WEB_THREADS}",
        f"--workers-kill-timeout={GRACE_SECONDS}",
        "--no-ws",
        "--log-level=error",
        "waypost.wsgi:application",
    ]
    return Program("granian", arguments, _MALLOC | {COUNTS_FOLDER: str(metrics)})


def worker(threads: int = WORKER_THREADS) -> Program:
    """`threads` is for the long lane."""
    return Program("waypost.worker", [str(threads)], _NO_CHECKS | _MALLOC)


def beat() -> Program:
    schedule = f"--schedule={settings.DATA_DIR / 'beat-schedule'}"
    return Program("celery", ["--app=waypost", "--quiet", "beat", schedule], _NO_CHECKS)
