from typing import Any

from django.core.management import BaseCommand, CommandError

from tenants.services.first_run import first_run_link


class Command(BaseCommand):
    help = "Print the one-time link that sets up the first tenant and its admin."

    def handle(self, **options: Any) -> None:
        if not (link := first_run_link()):
            raise CommandError("This installation has people already, so there is no such link.")
        self.stdout.write(link)
