"""It has the name of Django's own command in order to replace that one, which logs nothing."""

import sys
from argparse import ArgumentParser
from getpass import getpass
from typing import Any

from django.core.management import CommandError

from audit.actors import COMMAND_LINE
from tenants.management.passwords import read_password
from tenants.management.refusing import RefusingCommand
from tenants.services.accounts import find_person, reset_password


class Command(RefusingCommand):
    help = "Set a forgotten password, from standard input. Auditors are told."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username")

    def handle(self, *, username: str, **options: Any) -> str:
        person, password = find_person(username), read_password()
        if sys.stdin.isatty() and getpass("Password again: ") != password:
            raise CommandError("password: The two differ.")
        reset_password(person, password, actor=COMMAND_LINE)
        return f"Set the password of {person.username}, who is signed out everywhere."
