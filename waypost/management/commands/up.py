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
from waypost.processes import programs
from waypost.processes.address import add_address_options, take_address
from waypost.processes.supervisor import Supervisor

# The demo ignores these variables, which could point it at a real database or other service.
NOT_FOR_THE_DEMO = (
    "CELERY_BROKER_URL",
    "DATABASE_URL",
    "WAYPOST_MASTER_KEY",
    "WAYPOST_MASTER_KEY_FILE",
    "WAYPOST_OIDC_CLIENT_ID",
    "WAYPOST_OIDC_CLIENT_SECRET",
    "WAYPOST_OIDC_ISSUER",
    "WAYPOST_PASSWORDS",
    "WAYPOST_SEALS_DIR",
    "WAYPOST_SMTP_URL",
    "WAYPOST_WEBHOOK_HOSTS",
)


class Command(BaseCommand):
    help = "Migrate, then serve and run jobs until stopped."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_address_options(parser)
        parser.add_argument(
            "--demo", action="store_true", help="show made-up cases, in a data folder of their own"
        )

    def handle(self, *, host: str, port: int, demo: bool, **options: Any) -> None:
        # Until there are children to stop, Ctrl-C has nothing to tidy up.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        address = take_address(host, port)
        if demo:
            _enter_demo_folder()
        startup.load_settings()
        startup.open_database()
        startup.finish_erasures()
        welcome = import_module("waypost.demo").prepare() if demo else _welcome()
        connection.close()

        children = {
            "web server": programs.web(address),
            "worker": programs.worker(),
            "beat process": programs.beat(),
        }
        with Supervisor(_sqlite_files()) as supervisor:
            for name, child in children.items():
                supervisor.start(name, child.command, child.environment)
            if not supervisor.watch(until=address.is_ready):
                return
            if demo:
                local = {"WAYPOST_URL": address.local_url}
                agent = programs.Program("waypost.demo.agent", variables=local)
                supervisor.start("demo agent", agent.command, agent.environment)
            self.stdout.write(f"Waypost is ready at {settings.WAYPOST_URL}\n{welcome}")
            self.stdout.flush()
            supervisor.watch()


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


def _sqlite_files() -> list[Path]:
    files = [] if settings.REDIS_URL else [settings.BROKER_FILE]
    if connection.vendor == "sqlite":
        files.append(Path(connection.settings_dict["NAME"]))
    return files


def _welcome() -> str:
    from tenants.services.first_run import first_run_link

    if link := first_run_link():
        return f"Set up the first tenant and its admin with this one-time link:\n{link}"
    return f"Sign in at {settings.WAYPOST_URL}{settings.LOGIN_URL}"
