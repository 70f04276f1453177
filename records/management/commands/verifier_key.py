from argparse import ArgumentParser
from typing import Any

from records.management.logs import add_log_choice, chosen_log
from tenants.management.base import RefusingCommand


class Command(RefusingCommand):
    help = "Print the public key with which an auditor checks a log's seals."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_log_choice(parser)

    def handle(self, *, tenant: str | None, **options: Any) -> str:
        return str(chosen_log(tenant).verifier_key)
