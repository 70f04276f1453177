"""Overrides Django's `changepassword` command, which would log nothing."""

import sys
from argparse import ArgumentParser
from getpass import getpass
from typing import Any

from django.conf import settings
from django.core.management import CommandError

from audit.actors import COMMAND_LINE
from tenants.management.base import RefusingCommand, read_password
from tenants.services.accounts import find_person, reset_password


class Command(RefusingCommand):
    help = "Set a forgotten password, from standard input, and lift any lockout. Auditors are told."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username")
        parser.add_argument(
            "--untie", action="store_true", help="end the person's single sign-on, which is lost"
        )

    def handle(self, *, username: str, untie: bool, **options: Any) -> str:
        person, password = find_person(username), read_password()
        if sys.stdin.isatty() and getpass("Password again: ") != password:
            raise CommandError("password: The two differ.")
        reset_password(person, password, actor=COMMAND_LINE, untying=untie)
        done = f"Set the password of {person.username}, who is signed out everywhere."
        if settings.PASSWORDS:
            return done
        return f"{done} Passwords are off: it only proves the account after single sign-on."
