import gc
import os
from argparse import ArgumentParser
from typing import Any

from django.core.management import CommandError
from django.template.defaultfilters import pluralize
from tqdm import tqdm

from audit.actors import COMMAND_LINE
from audit.findings import Finding
from audit.models import Log
from audit.recording import INSTALLATION
from records.checks.schedule import FEW_ENTRIES
from records.management.logs import chosen_log
from records.models import Verification
from records.queries.integrity import newest_seal, owner_of
from records.services.verification import verify
from tenants.management.base import RefusingCommand

# Each takes a core, and a connection to the database.
_MOST_PROCESSES = 4


class Command(RefusingCommand):
    help = "Check that the record is whole. Exits 1 and names the damage if it is not."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--tenant", metavar="SLUG", help="check only this tenant's log")

    def handle(self, *, tenant: str | None, **options: Any) -> None:
        # The collector would otherwise go through all of Django again and again.
        gc.freeze()
        logs = Log.objects.order_by("tenant__slug") if tenant is None else [chosen_log(tenant)]
        if damaged := [_name(log) for log in logs if not self._is_whole(log)]:
            raise CommandError(f"The record is damaged in: {', '.join(damaged)}.")

    def _is_whole(self, log: Log) -> bool:
        name = _name(log)
        shape = "{desc}: {percentage:3.0f}% |{bar}| {remaining} left"
        with tqdm(desc=name, bar_format=shape, total=1, leave=False, disable=None) as bar:

            def show_progress(verification: Verification) -> None:
                bar.total = max(verification.steps, verification.steps_done)
                bar.update(verification.steps_done - bar.n)

            def show_finding(finding: Finding) -> None:
                where = f"{owner_of(finding.stream_id)}: " if finding.stream_id else ""
                bar.clear()
                self.stdout.write(f"{name}: {where}{finding.text}")

            result = verify(
                Verification(log=log),
                actor=COMMAND_LINE,
                processes=_processes_for(log),
                on_finding=show_finding,
                on_progress=show_progress,
            )
        if count := result.damage_count:
            self.stdout.write(f"{name}: DAMAGED, with {count:,} finding{pluralize(count)}.")
            return False
        self.stdout.write(f"{name}: whole. {_how_far_sealed(log)}")
        if (recoveries := log.origins.count() - 1) > 0:
            self.stdout.write(
                f"{name}: recovered from a backup {recoveries} time{pluralize(recoveries)}. "
                "The entries log.origin_started say what was lost."
            )
        return True


def _processes_for(log: Log) -> int:
    is_long = sum(log.origins.values_list("size", flat=True)) > FEW_ENTRIES
    return min(os.cpu_count() or 1, _MOST_PROCESSES) if is_long else 1


def _name(log: Log) -> str:
    if log.id == INSTALLATION:
        return "the installation"
    return log.tenant.slug if hasattr(log, "tenant") else f"log {log.id}"


def _how_far_sealed(log: Log) -> str:
    if seal := newest_seal(log):
        return f"Last sealed at {seal.at:%Y-%m-%d %H:%M:%S} UTC, with a tree of size {seal.size:,}."
    return "Nothing is sealed yet."
