from argparse import ArgumentParser
from typing import Any

from audit.actors import COMMAND_LINE
from tenants.management.base import RefusingCommand, read_password
from tenants.services.provisioning import ROLE_NAMES, enrol


class Command(RefusingCommand):
    help = "Create a person with roles in a tenant, or give roles to one who exists."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username")
        parser.add_argument("--tenant", required=True, metavar="SLUG")
        parser.add_argument(
            "--role",
            required=True,
            action="extend",
            nargs="+",
            help=f"any of {', '.join(ROLE_NAMES)}; may repeat",
        )
        parser.add_argument(
            "--password-stdin", action="store_true", help="read the password from standard input"
        )
        parser.add_argument("--email", default="")
        parser.add_argument("--time-zone", default="UTC", help="such as Europe/Berlin")

    def handle(self, *, username: str, tenant: str, role: list[str], **options: Any) -> str:
        roles = list(dict.fromkeys(" ".join(role).replace(",", " ").lower().split()))
        person, is_new = enrol(
            username,
            read_password() if options["password_stdin"] else None,
            tenant=tenant,
            roles=roles,
            email=options["email"],
            time_zone=options["time_zone"],
            actor=COMMAND_LINE,
        )
        held = f"{', '.join(roles)} in {tenant.strip().lower()}"
        if is_new:
            return f"Created {person.username}: {held}."
        return (
            f"{person.username} exists already, and is now also {held}. "
            "The password and other details are unchanged."
        )
