import errno
import os
import signal
import sys
from argparse import ArgumentParser
from importlib import import_module
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand
from django.db import connection

from waypost import startup
from waypost.address import Address
from waypost.supervisor import Supervisor

# Whatever could lead the demo to a real database, broker, key or mailbox.
NOT_FOR_THE_DEMO = (
    "CELERY_BROKER_URL",
    "DATABASE_URL",
    "WAYPOST_MASTER_KEY",
    "WAYPOST_MASTER_KEY_FILE",
    "WAYPOST_SEALS_DIR",
    "WAYPOST_SMTP_URL",
)


def port(text: str) -> int:
    if not 0 <= int(text) <= 65535:
        raise ValueError(text)
    return int(text)


class Command(BaseCommand):
    help = "Migrate, then serve and run jobs until stopped."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="default: %(default)s")
        parser.add_argument("--port", type=port, default=8000, help="default: %(default)s")
        parser.add_argument(
            "--demo", action="store_true", help="show made-up cases, in a data folder of their own"
        )

    def handle(self, *, host: str, port: int, demo: bool, **options: Any) -> None:
        # Until there are children to stop, Ctrl-C has nothing to tidy up.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        address = _listenable(host, port)
        if not os.environ.get("WAYPOST_URL", "").strip():
            self._default_url_to(address)
        if demo:
            _enter_demo_folder()
        startup.load_settings()
        startup.open_database()
        welcome = import_module("waypost.demo").prepare() if demo else _welcome()
        connection.close()

        # The children import exactly the code that this process runs.
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
        with Supervisor() as supervisor:
            for name, command in _children(address).items():
                supervisor.start(name, command, environment)
            if not supervisor.watch(until=address.is_ready):
                return
            if demo:
                local = {**environment, "WAYPOST_URL": address.local_url}
                supervisor.start("demo agent", _python("waypost.demo.agent"), local)
            self.stdout.write(f"Waypost is ready at {settings.WAYPOST_URL}\n{welcome}")
            self.stdout.flush()
            supervisor.watch()

    def _default_url_to(self, address: Address) -> None:
        os.environ["WAYPOST_URL"] = address.local_url
        if address.ip.is_unspecified:
            self.stderr.write(
                "Other machines are refused until you set WAYPOST_URL to the address that they "
                f"use, such as WAYPOST_URL=http://waypost.example.com:{address.port}"
            )


def _listenable(host: str, port: int) -> Address:
    try:
        return Address.free(host, port)
    except (OSError, UnicodeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            sys.exit(f"Port {port} is in use. Stop what listens there, or choose another --port.")
        sys.exit(f"Waypost cannot listen on host {host!r}, port {port}: {error}")


def _enter_demo_folder() -> None:
    folder = Path(os.environ.get("WAYPOST_DEMO_DIR") or "demo-data").expanduser().resolve()
    marker = folder / "demo-marker"
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not marker.exists() and any(folder.iterdir()):
            sys.exit(f"{folder} holds files that are not the demo's. Set WAYPOST_DEMO_DIR.")
        marker.touch()
    except OSError as error:
        sys.exit(f"The demo's folder {folder} cannot be used: {error.strerror}.")
    for name in NOT_FOR_THE_DEMO:
        os.environ.pop(name, None)
    os.environ["WAYPOST_DATA_DIR"] = str(folder)


def _welcome() -> str:
    from tenants.services.first_run import first_run_link

    if link := first_run_link():
        return f"Set up the first tenant and its admin with this one-time link:\n{link}"
    return f"Sign in at {settings.WAYPOST_URL}{settings.LOGIN_URL}"


def _children(address: Address) -> dict[str, list[str]]:
    celery = _python("celery", "--app=waypost", "--quiet", "--skip-checks")
    return {
        "web server": _python(
            "granian",
            "--interface=wsgi",
            f"--host={address.ip}",
            f"--port={address.port}",
            # Each thread holds a database connection, and granian's default is 512 of them.
            "--blocking-threads=8",
            "--no-ws",
            "--log-level=error",
            "waypost.wsgi:application",
        ),
        # On the embedded broker, Celery's default pool of processes takes seconds to stop.
        "worker": [*celery, "worker", "--pool=threads", "--concurrency=4", "--without-heartbeat"],
        "scheduler": [*celery, "beat", f"--schedule={settings.DATA_DIR / 'beat-schedule'}"],
    }


def _python(module: str, *arguments: str) -> list[str]:
    return [sys.executable, "-P", "-m", module, *arguments]
