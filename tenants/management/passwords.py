import sys
from getpass import getpass

from django.core.management import CommandError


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
