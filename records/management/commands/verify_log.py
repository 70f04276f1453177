import hashlib
from argparse import ArgumentParser
from collections.abc import Iterator
from typing import Any

from django.core.management import CommandError

from audit.chains import chain_faults
from audit.database import snapshot
from audit.encryption import Damaged
from audit.models import Stream
from checkpoints.models import Run
from checkpoints.storage.states import read_state
from tenants.management.refusing import RefusingCommand
from tenants.models import Tenant


class Command(RefusingCommand):
    help = "Check that the record is whole. Exits 1 and names the damage if it is not."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--tenant", metavar="SLUG", help="check only this tenant's log")

    def handle(self, *, tenant: str | None, **options: Any) -> str:
        streams = Stream.objects.select_related("log")
        if tenant is not None:
            found = Tenant.objects.filter(slug=tenant.strip().lower()).first()
            if found is None:
                raise CommandError(f"There is no tenant {tenant!r}.")
            streams = streams.filter(log=found.log_id)
        damaged = False
        for stream_id in streams.values_list("id", flat=True):
            with snapshot():
                for fault in _faults(streams.get(id=stream_id)):
                    damaged = True
                    self.stdout.write(fault)
        if damaged:
            raise CommandError("The record is damaged.")
        return "The record is whole."


def _faults(stream: Stream) -> Iterator[str]:
    for fault in chain_faults(stream):
        yield f"{stream.kind} stream {stream.id}: {fault}"
    for run in Run.objects.filter(stream=stream):
        for checkpoint in run.checkpoints.order_by("seq"):
            name = f"run {run.id}: checkpoint {checkpoint.seq} ({checkpoint.id})"
            try:
                if hashlib.sha256(read_state(checkpoint)).hexdigest() != checkpoint.sha256:
                    yield f"{name} does not hold the state that was saved"
            except Damaged as damage:
                yield f"{name} cannot be read: {damage}"
