from typing import Any

from django.core.management import BaseCommand, CommandError

from audit.refusals import Refusal


class RefusingCommand(BaseCommand):
    """A command whose refusals become one line and exit status 1."""

    requires_system_checks: list[str] = []

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            return super().execute(*args, **options)
        except Refusal as refusal:
            raise CommandError(refusal.detail) from None
