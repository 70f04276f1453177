from typing import Any

from django.core.management import BaseCommand

from waypost import startup
from waypost.processes import programs


class Command(BaseCommand):
    help = "Send the periodic tasks to the workers. Run one for the whole installation."
    requires_system_checks: list[str] = []

    def handle(self, **options: Any) -> None:
        startup.read_environment()
        programs.beat().exec()
