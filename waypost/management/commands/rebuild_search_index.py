from argparse import ArgumentParser
from typing import Any

from audit.actors import COMMAND_LINE
from audit.refusals import find_one
from checkpoints.search.services.rebuilding import rebuild_index
from tenants.management.base import RefusingCommand
from tenants.models import Tenant


class Command(RefusingCommand):
    help = "Have the worker make the search index anew. Searches go on meanwhile."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--tenant", metavar="SLUG", help="default: every tenant")

    def handle(self, *, tenant: str | None, **options: Any) -> str:
        tenants = Tenant.objects.all()
        chosen = [find_one(tenants.filter(slug=tenant), "tenant")] if tenant else tenants
        count = sum(rebuild_index(each, actor=COMMAND_LINE) for each in chosen)
        return f"Runs to index: {count:,}. The status page shows how many are left."
