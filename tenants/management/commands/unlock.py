from argparse import ArgumentParser
from typing import Any

from audit.actors import COMMAND_LINE
from tenants.management.base import RefusingCommand
from tenants.services.accounts import find_person, lift_lockout


class Command(RefusingCommand):
    help = "Lift a person's lockout after too many wrong passwords or codes."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username")

    def handle(self, *, username: str, **options: Any) -> str:
        lift_lockout(person := find_person(username), actor=COMMAND_LINE)
        return f"{person.username} may try to sign in again."
