from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand

from waypost import startup
from waypost.processes import programs
from waypost.processes.address import add_address_options, take_address


class Command(BaseCommand):
    help = "Serve the API and the pages, and run no jobs."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_address_options(parser)
        parser.add_argument(
            "--processes", type=programs.count, default=2, help="default: %(default)s"
        )

    def handle(self, *, host: str, port: int, processes: int, **options: Any) -> None:
        address = take_address(host, port)
        startup.read_environment()
        programs.web(address, processes).exec()
