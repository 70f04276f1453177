"""The `waypost` command: Django's commands, on a database that is ready for them."""

import os
import sys
from tempfile import TemporaryDirectory

from django.core.management import execute_from_command_line, get_commands, load_command_class

import waypost
from waypost import startup

HELP = {"help", "--help", "-h"}
NEED_NO_INSTALLATION = {"check", "makemigrations", "spectacular"}
MIGRATE_BY_THEMSELVES = {"migrate", "showmigrations", "sqlmigrate"}


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "waypost.settings"
    argv = ["waypost", *(sys.argv[1:] or ["help"])]
    name = argv[1]
    if name in {"version", "--version"}:
        print(waypost.__version__)
    elif name == "up":
        # Its options decide the settings, so it must run before Django reads them.
        load_command_class("waypost", "up").run_from_argv(argv)
    elif name in HELP | NEED_NO_INSTALLATION or argv[-1] in HELP - {"help"}:
        # Reading the settings makes a data folder and a master key, which nobody asked for here.
        with TemporaryDirectory() as os.environ["WAYPOST_DATA_DIR"]:
            startup.load_settings()
            execute_from_command_line(argv)
    else:
        startup.load_settings()
        if name in MIGRATE_BY_THEMSELVES:
            startup.check_master_key()
        elif name in get_commands():
            startup.open_database()
        execute_from_command_line(argv)
