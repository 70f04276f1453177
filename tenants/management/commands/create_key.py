from argparse import ArgumentParser
from typing import Any

from audit.actors import COMMAND_LINE
from tenants.management.base import RefusingCommand
from tenants.services.provisioning import issue_key


class Command(RefusingCommand):
    help = "Print a new key for an agent. A new agent is created, with all tools."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--tenant", required=True, metavar="SLUG")
        parser.add_argument("--agent", required=True, metavar="NAME")
        parser.add_argument("--user-id", metavar="ID", help="pin the key to this user_id")

    def handle(self, *, tenant: str, agent: str, user_id: str | None, **options: Any) -> str:
        return issue_key(tenant=tenant, agent=agent, user_id=user_id, actor=COMMAND_LINE)
