from argparse import ArgumentParser
from typing import Any

from audit.actors import COMMAND_LINE
from checkpoints.administration.services.removal import grant_orphaned_runs
from tenants.management.base import RefusingCommand


class Command(RefusingCommand):
    help = "Hand on the restricted runs that no reviewer can see. Auditors are told."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "usernames", nargs="+", metavar="USERNAME", help="two or more of the tenant's reviewers"
        )
        parser.add_argument("--tenant", required=True, metavar="SLUG")

    def handle(self, *, tenant: str, usernames: list[str], **options: Any) -> str:
        count = grant_orphaned_runs(tenant=tenant, usernames=usernames, actor=COMMAND_LINE)
        return f"Runs granted: {count}."
