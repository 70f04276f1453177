from argparse import ArgumentParser
from typing import Any

from audit.actors import COMMAND_LINE
from tenants.management.base import RefusingCommand
from tenants.services.tenants import create_tenant


class Command(RefusingCommand):
    help = "Create a tenant."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("slug", help="its name in addresses and commands, such as retail-bank")
        parser.add_argument("--name", default="", help="its name on the pages; default: the slug")

    def handle(self, *, slug: str, name: str, **options: Any) -> str:
        return f"Created the tenant {create_tenant(slug, name=name, actor=COMMAND_LINE).slug}."
