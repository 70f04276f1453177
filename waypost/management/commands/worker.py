from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand

from waypost.processes import programs


class Command(BaseCommand):
    help = "Run jobs and periodic tasks."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--threads",
            type=programs.count,
            default=programs.WORKER_THREADS,
            help="for long jobs, such as exports; default: %(default)s",
        )

    def handle(self, *, threads: int, **options: Any) -> None:
        programs.worker(threads).exec()
