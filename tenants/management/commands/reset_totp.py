from argparse import ArgumentParser
from typing import Any

from audit.actors import COMMAND_LINE
from tenants.management.base import RefusingCommand
from tenants.services.accounts import find_person
from tenants.services.totp import reset


class Command(RefusingCommand):
    help = "Remove the authenticator app of a person who lost it. Auditors are told."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username")
        parser.add_argument("--reason", required=True, help="how you made sure who is asking")

    def handle(self, *, username: str, reason: str, **options: Any) -> str:
        reset(person := find_person(username), reason=reason, actor=COMMAND_LINE)
        return f"{person.username} is signed out, and can sign in and set up a new app."
