"""The `waypost` command: Django's commands, on a database that is ready for them."""

import os
import sys
from tempfile import TemporaryDirectory

from django.conf import settings
from django.core.management import execute_from_command_line, get_commands, load_command_class

import waypost
from audit.database import set_timeouts
from audit.outages import cause_of_outage
from waypost import startup

OWN_APPS = {"audit", "checkpoints", "records", "tenants", "waypost"}
SERVERS = {"beat", "up", "web", "worker"}
NEED_NO_INSTALLATION = {"check", "help", "makemigrations", "spectacular"}
# Given the wrong data folder, these would create an empty installation and report success on it.
NEED_AN_EXISTING_ONE = {"backup", "log_feed", "rotate_master_key", "verifier_key", "verify_log"}
TAKE_THE_DATABASE_AS_IT_IS = {"recover"}
CHANGE_THE_TABLES = {"migrate", "recover"}
MIGRATE_BY_THEMSELVES = {"migrate", "showmigrations", "sqlmigrate"}


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "waypost.settings"
    arguments = sys.argv[1:]
    if arguments in ([], ["--help"], ["-h"]):
        arguments = ["help"]
    name, argv = arguments[0], ["waypost", *arguments]

    if name in {"version", "--version"}:
        print(waypost.__version__)
    elif name in SERVERS:
        # Their options decide the settings, so they must run before Django reads them.
        load_command_class("waypost", name).run_from_argv(argv)
    elif name == "verify_evidence":
        # An auditor runs it anywhere, so it reads no variable and makes no folder or key.
        settings.configure()
        load_command_class("records", name).run_from_argv(argv)
    elif name in NEED_NO_INSTALLATION or not {"--help", "-h"}.isdisjoint(arguments):
        # Reading the settings makes a data folder and a master key, which nobody asked for here.
        with TemporaryDirectory() as scratch:
            os.environ["WAYPOST_DATA_DIR"] = scratch
            startup.load_settings()
            if arguments == ["help"]:
                _list_commands()
            else:
                execute_from_command_line(argv)
    else:
        startup.load_settings()
        if name in NEED_AN_EXISTING_ONE:
            startup.require_installation()
        if name in CHANGE_THE_TABLES:
            startup.require_owner(name)
        if name in MIGRATE_BY_THEMSELVES:
            startup.check_master_key()
        elif name in get_commands() and name not in TAKE_THE_DATABASE_AS_IT_IS:
            startup.open_database()
            set_timeouts()
        _execute(argv)


def _execute(argv: list[str]) -> None:
    try:
        execute_from_command_line(argv)
    except Exception as error:
        if not (cause := cause_of_outage(error)):
            raise
        said = str(error).partition("\n")[0]
        sys.exit(f"{cause} ({said}).")


def _list_commands() -> None:
    print("Usage: waypost COMMAND [--help]\n")
    for name, app in sorted(get_commands().items()):
        if app in OWN_APPS:
            print(f"  {name:21}{load_command_class(app, name).help}")
    print("\nDjango's commands work too: `waypost help --commands` lists them.")
