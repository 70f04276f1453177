import sys
from getpass import getpass
from typing import Any

from django.core.management import BaseCommand, CommandError

from audit.refusals import Refusal


class RefusingCommand(BaseCommand):
    """A command whose refusals become one line and exit status 1."""

    requires_system_checks: list[str] = []

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            return super().execute(*args, **options)
        except Refusal as refusal:
            raise CommandError(refusal.detail) from None


def read_password() -> str:
    if sys.stdin.isatty():
        return getpass()
    try:
        password = sys.stdin.buffer.read().decode("utf-8-sig").strip("\r\n")
    except UnicodeError:
        raise CommandError("password: Standard input must be UTF-8.") from None
    if len(password.splitlines()) > 1:
        raise CommandError("password: Standard input must hold one line.")
    return password
